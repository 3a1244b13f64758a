"""Keeping what Detectboard adds to the Hub's cache under a size. What was there already is never touched."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO

from huggingface_hub import constants

OURS = ".detectboard"


def hold(repo: str) -> IO[str]:
    """Mark a repository as just used, and keep it from being removed for as long as the returned file is open."""
    folder = Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")
    lock = _lock(folder)
    fcntl.flock(lock, fcntl.LOCK_SH)
    if not folder.exists() or (folder / OURS).exists():
        (folder / "snapshots").mkdir(parents=True, exist_ok=True)
        (folder / OURS).touch()
    return lock


def sizes() -> dict[Path, int]:
    """The bytes in each folder that Detectboard made, the longest unused first."""
    found = []
    for mark in Path(constants.HF_HUB_CACHE).glob(f"models--*/{OURS}"):
        with suppress(FileNotFoundError):  # another worker is removing it
            size = sum(file.lstat().st_size for file in mark.parent.rglob("*") if not file.is_dir())
            found.append((mark.stat().st_mtime_ns, mark.parent, size))
    return {folder: size for _, folder, size in sorted(found)}


def trim(most_bytes: float) -> None:
    excess = sum((found := sizes()).values()) - most_bytes
    for folder, size in found.items():
        if excess > 0:
            with _lock(folder) as lock, suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder, ignore_errors=True)
                excess -= size


def _lock(folder: Path) -> IO[str]:
    path = folder.parent / ".locks" / folder.name / OURS
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a")
    except OSError:
        if os.access(folder.parent, os.W_OK) or not folder.exists():
            raise
        return Path(os.devnull).open()  # nothing can be removed from a read-only cache
