"""A release's files, kept in Django's storage and copied to whichever host needs to read them."""

import shutil
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import replace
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
    """Return the hash that identifies a built release: that of its manifest, which holds its tables' hashes."""
    return folder.file_hash(built.folder / folder.MANIFEST)


def stored_name(digest: str, name: str) -> str:
    """Return the name in storage of one of a release's files."""
    return f"releases/{digest}/{name}"


def stored_names(digest: str, manifest: Manifest) -> list[str]:
    """Return the names in storage of all of a release's files."""
    names = list(NAMES)
    if sharing.shareable_suites(manifest):
        names.append(DOWNLOAD)
    return [stored_name(digest, name) for name in names]


def store(built: folder.Release, digest: str) -> None:
    """Copy a built release into storage, with a public download if its licences allow one."""

    def save(name: str, file: IO[bytes]) -> None:
        stored = stored_name(digest, name)
        default_storage.delete(stored)  # what an interrupted attempt left
        default_storage.save(stored, File(file))

    for name in NAMES:
        with (built.folder / name).open("rb") as file:
            save(name, file)
    if sharing.shareable_suites(built.manifest):
        with tempfile.TemporaryFile() as archive:
            sharing.write_download(built, archive)
            save(DOWNLOAD, archive)


def remove(release: Release) -> None:
    """Delete a release's files from storage, and this host's copy of them."""
    for name in stored_names(release.digest, release.manifest):
        default_storage.delete(name)
    shutil.rmtree(home("cache") / release.digest, ignore_errors=True)


def copy_from_storage(stored: str, path: Path) -> Path:
    """Copy a stored file to `path`, and return that."""
    with default_storage.open(stored) as file, path.open("wb") as out:
        shutil.copyfileobj(file, out)
    return path


def store_folder(path: Path, name: str) -> str:
    """Store a folder as a zip, and return its name. It is not compressed, since weights gain little from that."""
    with tempfile.TemporaryFile(dir=path.parent) as file:
        with zipfile.ZipFile(file, "w") as archive:
            for each in sorted(path.rglob("*")):
                archive.write(each, each.relative_to(path))
        return default_storage.save(name, File(file))


def fetch(release: Release) -> folder.Release:
    """Open this host's copy of a release, first copying it from storage if there is none. Its hashes are checked."""
    copy = home("cache") / release.digest
    if not copy.exists():
        with tempfile.TemporaryDirectory(dir=copy.parent) as temporary:
            draft = Path(temporary, "release")
            draft.mkdir()
            for name in NAMES:
                copy_from_storage(stored_name(release.digest, name), draft / name)
            with suppress(OSError):  # another process on this host got there first
                draft.rename(copy)
    return replace(folder.Release.open(copy), is_handed_out=release.handed_out_at is not None)
