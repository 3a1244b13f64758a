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
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import serializers
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.home import home, secret
from leaderboard.releases import files
from leaderboard.releases.models import Build, Edition, Release
from leaderboard.submissions.models import Run, Submission

FORMAT = 1
ABOUT, RECORDS, FILES = "backup.json", "records.jsonl", "files/"
SECRETS = ("secret_key", "split_key")
# What migrations make, what is worked out again, and what is of the moment.
LEFT_OUT = {
    *("contenttypes.contenttype", "auth.permission", "sessions.session", "accounts.hit"),
    *("jobs.worker", "trials.trial", "results.rankranges", "releases.edition"),
}


class _Exact(DjangoJSONEncoder):
    def default(self, o: Any) -> Any:
        return o.isoformat() if isinstance(o, datetime) else super().default(o)  # Django's drops microseconds


def back_up(out: Path) -> dict[str, int]:
    """The service may be running. The file appears whole or not at all, and only its owner can read it."""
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
    finally:
        Path(draft.name).unlink(missing_ok=True)
    return counts


def restore(source: Path) -> dict[str, int]:
    """Into an empty deployment. Records go in last and in one transaction, so a failed restore can be tried again."""
    try:
        with zipfile.ZipFile(source) as archive, tempfile.TemporaryDirectory(dir=home("work")) as scratch:
            about = json.loads(archive.read(ABOUT))
            _check_fits(source, about)
            for name in (name for name in archive.namelist() if name.startswith(FILES)):
                default_storage.delete(stored := name.removeprefix(FILES))
                with archive.open(name) as file:
                    default_storage.save(stored, File(file))
            records = archive.extract(RECORDS, scratch)
            for name, value in about["secrets"].items():
                (path := home("secrets") / Path(name).name).touch(0o600)
                path.write_text(value)
            call_command("loaddata", records, verbosity=0)
    except (OSError, zipfile.BadZipFile, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{source} could not be restored: {error}") from None
    Edition.renew()
    return about["counts"]


def _write(archive: zipfile.ZipFile) -> dict[str, int]:
    models = [model for model in apps.get_models() if model._meta.label_lower not in LEFT_OUT]
    entry = zipfile.ZipInfo(RECORDS)
    entry.compress_type = zipfile.ZIP_DEFLATED
    with _snapshot(), io.TextIOWrapper(archive.open(entry, "w", force_zip64=True), "utf-8") as out:
        for model in serializers.sort_dependencies([(None, models)], allow_cycles=True):
            rows = model._default_manager.order_by("pk").iterator(200)
            serializers.serialize("jsonl", rows, stream=out, cls=_Exact, use_natural_foreign_keys=True)
        counts = {"users": User.objects.count(), "releases": Release.objects.count(), "runs": Run.objects.count()}
        names = list(_stored_names())
    for name in names:
        try:
            with default_storage.open(name) as file, archive.open(FILES + name, "w", force_zip64=True) as copy:
                shutil.copyfileobj(file, copy)
        except FileNotFoundError:
            raise InputError(f"{name} is not in storage. If it has only just been removed, try again.") from None
    about = {"format": FORMAT, "migrations": MigrationLoader(None).graph.leaf_nodes(), "counts": counts}
    archive.writestr(ABOUT, json.dumps(about | {"secrets": {name: secret(name) for name in SECRETS}}))
    return counts


@contextmanager
def _snapshot() -> Iterator[None]:
    """One moment's view of the database, which holds up no writer."""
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


def _stored_names() -> Iterator[str]:
    for release in Release.objects.all():
        yield from files.stored_names(release.digest, release.manifest)
    yield from Submission.objects.exclude(upload="").values_list("upload", flat=True)
    yield from Run.objects.exclude(trained="").values_list("trained", flat=True)
    for names in Build.objects.filter(done=False).values_list("files", flat=True):
        yield from names


def _check_fits(source: Path, about: dict[str, Any]) -> None:
    schema, known = {tuple(each) for each in about["migrations"]}, MigrationLoader(None).graph
    if about["format"] != FORMAT or not schema <= set(known.nodes):
        raise InputError(f"{source} is from a later Detectboard. Upgrade this one first.")
    if schema != set(known.leaf_nodes()):
        raise InputError(f"{source} is from an earlier Detectboard. Restore it with that version, then upgrade.")
    if User.objects.exists() or Release.objects.exists():
        raise InputError(f"The deployment at {settings.HOME} is not empty. Restore into a new home and database.")
    if os.environ.get("DETECTBOARD_SPLIT_KEY") not in (None, "", about["secrets"]["split_key"]):
        raise InputError(f"DETECTBOARD_SPLIT_KEY is not the backup's. Its key is in {ABOUT}, within the zip.")
