"""Keeping what Detectboard adds to the Hub's cache under a size. What was there already is never touched."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import IO

from huggingface_hub import DeleteCacheStrategy, constants

# The name of the empty file that marks a repository's folder as one that Detectboard made.
MARKER = ".detectboard"


def hold(repo: str) -> IO[str]:
    """Mark a repository as just used, and keep it from being removed for as long as the returned file is open."""
    folder = Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")
    lock = _lock(folder)
    fcntl.flock(lock, fcntl.LOCK_SH)
    if not folder.exists() or (folder / MARKER).exists():
        (folder / "snapshots").mkdir(parents=True, exist_ok=True)
        (folder / MARKER).touch()
    return lock


def sizes() -> dict[Path, int]:
    """Measure the bytes in each folder that Detectboard made, the longest unused first.

    A Xet file lies in a store that all repositories share, and they link to it. It counts once, for the folder that
    used it last, and not at all if a repository of the user's has it too.
    """
    root = Path(constants.HF_HUB_CACHE)
    used_at = {}
    for mark in root.glob(f"models--*/{MARKER}"):
        with suppress(FileNotFoundError):  # another worker is removing it
            used_at[mark.parent] = mark.stat().st_mtime_ns
    users_blobs = (blob for blob in root.glob("*--*/blobs/*") if blob.parents[1] not in used_at)
    counted = set(map(os.path.realpath, users_blobs))
    size_by_folder = {}
    for folder in sorted(used_at, key=lambda folder: (used_at[folder], folder), reverse=True):
        with suppress(FileNotFoundError):
            files = set(map(os.path.realpath, folder.rglob("*"))) - counted
            size_by_folder[folder] = sum(file.stat().st_size for file in map(Path, files) if file.is_file())
            counted |= files
    return dict(reversed(size_by_folder.items()))


def trim(max_bytes: float) -> None:
    """Remove the longest unused folders that no run holds, until the rest fit."""
    size_by_folder = sizes()
    total = sum(size_by_folder.values())
    for folder in size_by_folder:
        if total <= max_bytes:
            return
        with _lock(folder) as lock, suppress(OSError):  # a run holds it, or the cache is read-only
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _remove(folder)
            total = sum(sizes().values())  # a file that it shared now counts for another


def _remove(folder: Path) -> None:
    """Delete a repository, and the shared files to which no other links. The library locks those against downloads."""
    DeleteCacheStrategy(
        expected_freed_size=0,
        blobs=frozenset(),
        refs=frozenset(),
        repos=frozenset([folder]),
        snapshots=frozenset(),
        cache_dir=folder.parent,
    ).execute()


def _lock(folder: Path) -> IO[str]:
    """Open the file whose lock guards a repository's folder."""
    path = folder.parent / ".locks" / folder.name / MARKER
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a")
    except OSError:
        if os.access(folder.parent, os.W_OK) or not folder.exists():
            raise
        return Path(os.devnull).open()  # nothing can be removed from a read-only cache
