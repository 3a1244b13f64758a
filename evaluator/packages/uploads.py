"""An upload: one .py file, a zip or a wheel. It is read and unpacked here, and never run."""

import io
import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import PathDistribution
from pathlib import Path, PurePosixPath

from evaluator.errors import InputError

MAX_FILES = 5000
MAX_UNPACKED_BYTES = 2 * 10**9
# Weights barely compress and source code about tenfold. Only archives made to fill a disk do much better.
MAX_COMPRESSION_RATIO = 200
MAX_READ_BYTES = 2**22
UTF8_FLAG = 0x800


class _SmallReads(io.FileIO):
    """A file that refuses large reads, which bounds the size of a zip's index.

    zipfile reads an archive's whole index at once, and makes an object of each entry before any can be counted.
    """

    def read(self, size: int | None = -1) -> bytes:
        if (size or 0) > MAX_READ_BYTES:
            raise InputError(f"{Path(str(self.name)).name} holds more than {MAX_FILES:,} files, or very long names.")
        return super().read(-1 if size is None else size)


def contents(upload: Path) -> list[str]:
    """List the files that `unpack` would write."""
    if upload.suffix.lower() == ".py":
        return [_module_file(upload)]
    with _opened(upload) as archive:
        return [member.filename for member in _members(upload, archive)]


def unpack(upload: Path, folder: Path) -> None:
    """Write an upload's files into `folder`."""
    folder.mkdir(exist_ok=True)
    if upload.suffix.lower() == ".py":
        shutil.copyfile(upload, folder / _module_file(upload))
        return
    with _opened(upload) as archive:
        try:
            archive.extractall(folder, _members(upload, archive))
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise InputError(f"{upload.name} uses one name for both a file and a folder.") from None


def read(upload: Path, name: str, max_bytes: int) -> bytes:
    """Unpack one whole file, which must be within `max_bytes`."""
    data = read_start(upload, name, max_bytes + 1)
    if len(data) > max_bytes:
        raise InputError(f"The {name} of {upload.name} is too large: the limit is {max_bytes / 2**20:g} MB.")
    return data


def read_start(upload: Path, name: str, size: int) -> bytes:
    """Unpack the first `size` bytes of a file."""
    with _opened(upload) as archive:
        member = next(member for member in _members(upload, archive) if member.filename == name)
        with archive.open(member) as file:
            # In pieces, because a stored file is read from the archive as it is asked for.
            return b"".join(file.read(min(2**20, size - start)) for start in range(0, size, 2**20))


def wheel_requirements(upload: Path) -> list[str]:
    """List what a wheel's own metadata requires.

    Other uploads have none.
    """
    if upload.suffix.lower() != ".whl":
        return []
    with _opened(upload) as archive:
        for member in _members(upload, archive):
            path = PurePosixPath(member.filename)
            if len(path.parts) == 2 and path.match("*.dist-info/METADATA") and member.file_size < 2**22:
                return PathDistribution(zipfile.Path(archive, f"{path.parent}/")).requires or []
    raise InputError(f"{upload.name} is not a wheel: it has no readable METADATA file.")


def import_root(files: Collection[str], module: str) -> str:
    """Return the shallowest folder from which `module` can be imported.

    Zips often wrap their files in a folder or two.
    """
    parts = tuple(module.split("."))
    roots = set()
    for path in map(PurePosixPath, files):
        if path.suffix in (".py", ".so"):
            stem = path.name.partition(".")[0]
            dotted_path = path.parent.parts if stem == "__init__" else (*path.parent.parts, stem)
            if dotted_path[-len(parts) :] == parts:
                roots.add(dotted_path[: -len(parts)])
    if not roots:
        python = ", ".join(sorted(file for file in files if file.endswith(".py"))[:8]) or "no Python files"
        raise InputError(f"There is no module called {module} in the code, which holds: {python:.300}.")
    best, *others = sorted(roots, key=lambda root: (len(root), root))
    if others and len(others[0]) == len(best):
        raise InputError(f"Both {'/'.join(best)} and {'/'.join(others[0])} hold a module called {module}.")
    return "/".join(best)


@contextmanager
def _opened(upload: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip or wheel. Any fault in it, then or later, becomes an `InputError`."""
    if upload.suffix.lower() not in (".zip", ".whl"):
        raise InputError(f"{upload.name} is not a .py file, a .zip or a .whl.")
    try:
        with _SmallReads(upload) as file, zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise InputError(f"{upload.name} is not a readable zip archive: {error}.") from None


def _members(upload: Path, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """List an archive's files, refusing it if it is too large or holds one that is unsafe to unpack."""
    members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX/")]
    if len(members) > MAX_FILES:
        raise InputError(f"{upload.name} holds more than {MAX_FILES:,} files.")
    # zipfile stops reading a member at its stated size, so the stated sizes are a true bound.
    size = sum(member.file_size for member in members)
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"{upload.name} unpacks to more than {MAX_UNPACKED_BYTES / 1e9:g} GB.")
    if size > max(10**7, MAX_COMPRESSION_RATIO * upload.stat().st_size):
        raise InputError(f"{upload.name} unpacks to more than {MAX_COMPRESSION_RATIO} times its size.")
    for member in members:
        member.filename = _name_as_meant(member)
        if problem := _problem(member):
            raise InputError(f"{upload.name} holds {member.filename!r:.100}, which {problem}.")
    return members


def _module_file(upload: Path) -> str:
    return unicodedata.normalize("NFC", f"{upload.stem}.py")


def _name_as_meant(member: zipfile.ZipInfo) -> str:
    """Undo what archivers do to names: backslashes on Windows, and split accents in unflagged UTF-8 on macOS."""
    name = member.filename
    if not member.flag_bits & UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def _problem(member: zipfile.ZipInfo) -> str | None:
    """Return why a file is unsafe to unpack, or None if it is safe."""
    path = PurePosixPath(member.filename)
    if path.is_absolute() or ".." in path.parts:
        return "points outside the archive"
    if len(path.parts) > 32 or len(member.filename.encode()) > 255:
        return "has too long a path"
    if stat.S_ISLNK(member.external_attr >> 16):
        return "is a link"
    if member.flag_bits & 1:
        return "is encrypted"
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without a bound
        return "is not compressed with Deflate"
    return None
