"""A release's files, kept in Django's storage and copied to whichever host needs to read them."""

import hashlib
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.files import File
from django.core.files.storage import default_storage

from evaluator.releases import folder
from leaderboard.home import home
from leaderboard.releases.models import Release

NAMES = (folder.PUBLIC, folder.HIDDEN, folder.MANIFEST)


def digest_of(built: folder.Release) -> str:
    return hashlib.sha256((built.folder / folder.MANIFEST).read_bytes()).hexdigest()


def store(built: folder.Release) -> None:
    for name in NAMES:
        stored = f"releases/{digest_of(built)}/{name}"
        default_storage.delete(stored)  # what an interrupted attempt left
        with (built.folder / name).open("rb") as file:
            default_storage.save(stored, File(file))


def fetch(release: Release) -> folder.Release:
    """A checked copy on this host."""
    copy = home("cache") / release.digest
    if not copy.exists():
        with tempfile.TemporaryDirectory(dir=copy.parent) as temporary:
            (draft := Path(temporary, "release")).mkdir()
            for name in NAMES:
                with (
                    default_storage.open(f"releases/{release.digest}/{name}") as file,
                    (draft / name).open("wb") as out,
                ):
                    shutil.copyfileobj(file, out)
            with suppress(OSError):  # another process on this host got there first
                draft.rename(copy)
    return folder.Release.open(copy)
