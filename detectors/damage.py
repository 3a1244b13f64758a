"""Naming the file at fault when a model fails to load.

The libraries' own errors, such as "header too large", name neither the file nor the remedy.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError, safe_open

from detectors.protocol import UnfitModelError

LFS_POINTER_PREFIX = b"version https://git-lfs"


@contextmanager
def naming_damaged_files(folder: str | Path | None, *patterns: str) -> Iterator[None]:
    """Replace an error in the block with one that names a damaged file, if one matches `patterns` in `folder`.

    The files are examined only after a failure, so a damaged file that loading never reads does no harm.
    """
    try:
        yield
    except (UnfitModelError, MemoryError):
        raise
    except Exception:
        if folder is not None:
            for pattern in patterns:
                for path in sorted(Path(folder).glob(pattern)):
                    _refuse_damaged(path)
        raise


def refuse_lfs_pointer(path: Path) -> None:
    """Raise if the file is the placeholder that git leaves when it clones without Git LFS."""
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER_PREFIX)) == LFS_POINTER_PREFIX:
            raise UnfitModelError(
                f"{path.name} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository."
            )


def _refuse_damaged(path: Path) -> None:
    if not path.is_file():
        return
    refuse_lfs_pointer(path)
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            safe_open(path, framework="numpy")  # checks the header against the file's size, and reads no tensor
    except (ValueError, SafetensorError) as error:
        raise UnfitModelError(f"{path.name} is truncated or damaged. Download or save it again.") from error
