"""Whether each thing that the site depends on answers. A probe raises if it does not."""

import uuid
from collections.abc import Callable

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from evaluator.errors import InputError
from leaderboard import unwritable
from leaderboard.cache_version import CacheVersion
from leaderboard.queue.broker import app


def database() -> None:
    """Make one small query."""
    CacheVersion.current()


def migrations() -> None:
    """Check that the database has had every migration."""
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise InputError("The database is not up to date. Run `detectboard setup`.")


def broker() -> None:
    """Connect to the broker, without trying again."""
    with app.connection_for_write() as opened:
        opened.ensure_connection(max_retries=0)


def storage() -> None:
    """Write a small file to storage, and delete it."""
    default_storage.delete(default_storage.save(f"probes/{uuid.uuid4().hex}", ContentFile(b"probe")))


def problem(probe: Callable[[], object]) -> str | None:
    """Run a probe, and return what is wrong in words, or None if it passes."""
    try:
        probe()
    except Exception as error:
        return unwritable.explain(error) or str(error).strip() or type(error).__name__
    return None
