"""One zip that holds a whole deployment, in a form that any of the supported databases and storages can take."""

import io
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict

from django.apps import apps
from django.core import serializers
from django.core.files.storage import default_storage
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, connections
from django.db.migrations.loader import MigrationLoader

from evaluator.building.generation.journal import Journal
from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.home import home_path, secret
from leaderboard.releases import files
from leaderboard.releases.models import Build, Release
from leaderboard.sqlite.base import DatabaseWrapper
from leaderboard.submissions.models import Run, Submission
from leaderboard.unwritable import is_refused_write

FORMAT = 1
ABOUT, RECORDS, FILES = "backup.json", "records.jsonl", "files/"
GENERATED = "generated.jsonl"
SECRETS = ("secret_key", "split_key")
# What migrations make, what is worked out again, and what is of the moment.
LEFT_OUT = {
    "contenttypes.contenttype",
    "auth.permission",
    "sessions.session",
    "accounts.hit",
    "jobs.worker",
    "trials.trial",
    "trials.draft",
    "results.rankranges",
    "releases.cacheversion",
    "private_tests.privatetest",  # a copy of their texts would outlive their deletion
    "private_tests.step",
    "accounts.queuedmail",  # it holds links that reset passwords
}


class About(TypedDict):
    """What a backup says of itself. `migrations` names the latest one of each app, which fixes the records' schema."""

    format: int
    version: str
    migrations: list[tuple[str, str]]
    counts: dict[str, int]
    secrets: dict[str, str]


class _ExactTimeEncoder(DjangoJSONEncoder):
    """Writes times in full, so that a restored record equals the original."""

    def default(self, o: Any) -> Any:
        return o.isoformat() if isinstance(o, datetime) else super().default(o)  # Django's drops microseconds


def back_up(out: Path) -> dict[str, int]:
    """Write a backup to a new file, and return its counts of users, releases and runs.

    The service may be running. The file appears whole or not at all, and only its owner can read it.
    """
    if out.exists():
        raise InputError(f"{out} already exists. A backup is never overwritten.")
    try:
        draft = tempfile.NamedTemporaryFile(dir=out.parent, prefix=f".{out.name}-", delete=False)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None
    try:
        with draft:
            with zipfile.ZipFile(draft, "w") as archive:
                counts = _write(archive)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).rename(out)
    except OSError as error:
        if error.filename or not is_refused_write(error):  # writing to the open draft gives an error with no name
            raise
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None
    finally:
        Path(draft.name).unlink(missing_ok=True)
    return counts


def _write(archive: zipfile.ZipFile) -> dict[str, int]:
    """Write the records, the files that they refer to, the generated texts and the keys. Return the counts."""
    models = [model for model in apps.get_models() if model._meta.label_lower not in LEFT_OUT]
    with _snapshot(), _text_file(archive, RECORDS) as out:
        for model in serializers.sort_dependencies([(None, models)], allow_cycles=True):
            rows = model._default_manager.order_by("pk").iterator(200)
            serializers.serialize("jsonl", rows, stream=out, cls=_ExactTimeEncoder, use_natural_foreign_keys=True)
        counts = {"users": User.objects.count(), "releases": Release.objects.count(), "runs": Run.objects.count()}
        names = list(_stored_names())
    for name in names:
        try:
            with default_storage.open(name) as file, archive.open(FILES + name, "w", force_zip64=True) as copy:
                shutil.copyfileobj(file, copy)
        except FileNotFoundError:
            raise InputError(f"{name} is not in storage. If it has only just been removed, try again.") from None
    with _text_file(archive, GENERATED) as out:
        out.writelines(json.dumps([key.hex(), text]) + "\n" for key, text in _generated_texts())
    about: About = {
        "format": FORMAT,
        "version": version("detectboard"),
        "migrations": MigrationLoader(None).graph.leaf_nodes(),
        "counts": counts,
        "secrets": {name: secret(name) for name in SECRETS},
    }
    archive.writestr(ABOUT, json.dumps(about))
    return counts


def _text_file(archive: zipfile.ZipFile, name: str) -> io.TextIOWrapper:
    """Open a new compressed text file within the archive."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_ZSTANDARD  # Deflate would take most of a backup's time
    return io.TextIOWrapper(archive.open(entry, "w", force_zip64=True), "utf-8")


@contextmanager
def _snapshot() -> Iterator[None]:
    """Read the database as it was at one moment, without holding up any writer."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")
        else:
            cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
    database = connections["default"]
    if isinstance(database, DatabaseWrapper) and database.has_changed_unnoticed():
        raise InputError("The service started while its database was being read. Try again.")


def _generated_texts() -> Iterator[tuple[bytes, str]]:
    """Read the journal if there is one, since opening it would make one, and the home may be full or read-only."""
    folder = home_path() / "sources"
    if folder.is_dir() and (journal := Journal(folder)).path.exists():
        yield from journal.items()


def _stored_names() -> Iterator[str]:
    """Yield the name of each file in storage that a record refers to."""
    for release in Release.objects.all():
        yield from files.stored_names(release.digest, release.manifest)
    yield from Submission.objects.exclude(upload="").values_list("upload", flat=True)
    yield from Run.objects.exclude(trained="").order_by("trained").values_list("trained", flat=True).distinct()
    for names in Build.objects.filter(done=False).values_list("files", flat=True):
        yield from names
