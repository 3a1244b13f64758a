"""A release's files, kept in Django's storage and copied to whichever host needs to read them."""

import shutil
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

from evaluator.release import folder, sharing
from evaluator.release.manifest import Manifest
from leaderboard.home import home
from leaderboard.releases.models import Release

NAMES = (folder.PUBLIC, folder.HIDDEN, folder.MANIFEST)
DOWNLOAD = "public.zip"


def digest_of(built: folder.Release) -> str:
    return folder.file_hash(built.folder / folder.MANIFEST)


def stored_name(digest: str, name: str) -> str:
    return f"releases/{digest}/{name}"


def stored_names(digest: str, manifest: Manifest) -> list[str]:
    return [stored_name(digest, name) for name in (*NAMES, *[DOWNLOAD] * bool(sharing.shareable_suites(manifest)))]


def store(built: folder.Release, digest: str) -> None:
    def save(name: str, file: IO[bytes]) -> None:
        default_storage.delete(stored := stored_name(digest, name))  # what an interrupted attempt left
        default_storage.save(stored, File(file))

    for name in NAMES:
        with (built.folder / name).open("rb") as file:
            save(name, file)
    if sharing.shareable_suites(built.manifest):
        with tempfile.TemporaryFile() as archive:
            sharing.write_download(built, archive)
            save(DOWNLOAD, archive)


def remove(release: Release) -> None:
    for name in stored_names(release.digest, release.manifest):
        default_storage.delete(name)
    shutil.rmtree(home("cache") / release.digest, ignore_errors=True)


def copy_from_storage(stored: str, path: Path) -> Path:
    with default_storage.open(stored) as file, path.open("wb") as out:
        shutil.copyfileobj(file, out)
    return path


def store_folder(path: Path, name: str) -> str:
    """As a zip, without compression: weights have little to gain from it."""
    with tempfile.TemporaryFile(dir=path.parent) as file:
        with zipfile.ZipFile(file, "w") as archive:
            for each in sorted(path.rglob("*")):
                archive.write(each, each.relative_to(path))
        return default_storage.save(name, File(file))


def fetch(release: Release) -> folder.Release:
    """A checked copy on this host."""
    copy = home("cache") / release.digest
    if not copy.exists():
        with tempfile.TemporaryDirectory(dir=copy.parent) as temporary:
            (draft := Path(temporary, "release")).mkdir()
            for name in NAMES:
                copy_from_storage(stored_name(release.digest, name), draft / name)
            with suppress(OSError):  # another process on this host got there first
                draft.rename(copy)
    return folder.Release.open(copy)
