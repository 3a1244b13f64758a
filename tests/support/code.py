"""Submitted code, written to files."""

import textwrap
import zipfile

# Spread over (0, 1) and unrelated to the label, so that it passes the public check.
NOISE = "[__import__('zlib').crc32(text.encode()) / 2**32 for text in texts]"
WORD_LENGTH = "[min(1, len(text) / len(text.split()) / 10) for text in texts]"


def write_module(folder, source, name="detector.py"):
    (path := folder / name).write_text(textwrap.dedent(source))
    return path


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, source in files.items():
            archive.writestr(name, textwrap.dedent(source))
    return path


def write_wheel(folder, name, files, requires=()):
    info = f"{name}-1.0.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n" + "".join(
        f"Requires-Dist: {r}\n" for r in requires
    )
    described = {
        f"{info}/METADATA": metadata,
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    return write_zip(folder / f"{name}-1.0-py3-none-any.whl", files | described)
