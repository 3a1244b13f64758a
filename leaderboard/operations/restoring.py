"""Filling an empty deployment from a backup that this version wrote, or any earlier one.

The empty database is taken back to the backup's schema, filled, and then migrated as any upgrade would migrate it.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Iterable
from compression.zstd import ZstdError
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.core.management.sql import emit_post_migrate_signal
from django.core.serializers import python
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import StateApps

from evaluator.building.generation.journal import Journal
from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.cache_version import CacheVersion
from leaderboard.home import home
from leaderboard.operations.backups import ABOUT, FILES, FORMAT, GENERATED, RECORDS, SECRETS, About
from leaderboard.releases.models import Release

# A backup refers to these by the fields given, and not by their ids.
NATURAL_KEYS = {
    "accounts.user": ["username"],
    "auth.group": ["name"],
    "auth.permission": ["codename", "content_type__app_label", "content_type__model"],
    "contenttypes.contenttype": ["app_label", "model"],
}


def restore(source: Path) -> dict[str, int]:
    """Restore a backup and return its counts. Records go in as one transaction, so a failure can be tried again."""
    try:
        with zipfile.ZipFile(source) as archive:
            about: About = json.loads(archive.read(ABOUT))
            _check_fits(source, about)
            _restore_files(archive)
            _restore_secrets(about["secrets"])
            try:
                with archive.open(RECORDS) as lines:
                    _load(map(json.loads, lines), _migrate_back(dict(about["migrations"])))
            finally:
                call_command("migrate", verbosity=0, interactive=False)
    except (OSError, zipfile.BadZipFile, zlib.error, ZstdError, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{source} could not be restored: {error}") from None
    CacheVersion.renew()
    return about["counts"]


def _check_fits(source: Path, about: About) -> None:
    """Refuse a backup from a later version, a deployment that is not empty, or one with another split key."""
    schema = {tuple(migration) for migration in about["migrations"]}
    if about["format"] != FORMAT or not schema <= set(MigrationLoader(None).graph.nodes):
        raise InputError(f"{source} is from a later Detectboard ({about.get('version')}). Upgrade this one first.")
    if User.objects.exists() or Release.objects.exists():
        raise InputError(f"The deployment at {settings.HOME} is not empty. Restore into a new home and database.")
    key, kept = about["secrets"]["split_key"], home("secrets") / "split_key"
    if os.environ.get("DETECTBOARD_SPLIT_KEY") not in (None, "", key):
        raise InputError(f"DETECTBOARD_SPLIT_KEY is not the backup's. Its key is in {ABOUT}, within the zip.")
    if kept.exists() and kept.read_text().strip() != key:
        raise InputError(
            f"{kept} holds another split key than the backup's, and releases may have been built with it. "
            "Restore into a new home, or move that file away."
        )


def _restore_files(archive: zipfile.ZipFile) -> None:
    """Put the backup's files into storage, and its generated texts into the journal."""
    for name in archive.namelist():
        with archive.open(name) as file:
            if name.startswith(FILES):
                stored = name.removeprefix(FILES)
                default_storage.delete(stored)
                default_storage.save(stored, File(file))
            elif name == GENERATED:
                Journal(home("sources")).write({bytes.fromhex(key): text for key, text in map(json.loads, file)})


def _restore_secrets(secrets: dict[str, str]) -> None:
    """Write each key under another name and then rename it, so that a disk that fills cannot leave half of one."""
    for name in SECRETS:
        draft = home("secrets") / f".{name}"
        draft.touch(0o600)
        draft.write_text(secrets[name])
        draft.replace(draft.with_name(name))


def _migrate_back(latest_by_app: dict[str, str]) -> StateApps:
    """Undo the migrations that are later than these, and return the models as they then were."""
    executor = MigrationExecutor(connection)
    executor.migrate([(app, latest_by_app.get(app)) for app in sorted(executor.loader.migrated_apps)])
    models = executor.loader.project_state(list(latest_by_app.items())).apps
    # The signal makes that version's permissions.
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias, apps=models, plan=[])
    return models


def _load(records: Iterable[dict[str, Any]], models: StateApps) -> None:
    """Do what `loaddata` does, with the models of the backup's version."""

    @cache
    def id_of(label: str, *natural_key: str) -> int:
        return models.get_model(label).objects.get(**dict(zip(NATURAL_KEYS[label], natural_key, strict=True))).pk

    def resolved(field: Any, value: Any) -> Any:
        return id_of(field.related_model._meta.label_lower, *value) if isinstance(value, list) else value

    class Deserializer(python.Deserializer):
        _get_model_from_node = staticmethod(models.get_model)

        def _handle_fk_field_node(self, field: Any, value: Any) -> Any:
            return resolved(field, value)

        def _handle_m2m_field_node(self, field: Any, values: list[Any]) -> list[Any]:
            return [resolved(field, value) for value in values]

    with transaction.atomic(), connection.cursor() as cursor:
        for record in Deserializer(records):
            record.save()
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.get_models())):
            cursor.execute(statement)
