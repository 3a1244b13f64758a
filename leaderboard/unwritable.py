"""Carrying on, or naming the cause, when a disk or the database is full or read-only."""

import errno
import logging
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evaluator.errors import InputError
from leaderboard.home import home_path

logger = logging.getLogger(__name__)

ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
SQLITE_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
POSTGRESQL_STATES = ("53100", "25006")  # disk_full and read_only_sql_transaction
PROBE_BYTES = 2**18  # room for SQLite's index and a few transactions


def is_refused_write(error: BaseException) -> bool:
    cause = error.__cause__ or error  # Django wraps its drivers' errors
    return (
        (isinstance(error, OSError) and error.errno in ERRNOS)
        or getattr(cause, "sqlite_errorcode", 0) & 0xFF in SQLITE_CODES
        or getattr(cause, "sqlstate", None) in POSTGRESQL_STATES
    )


def home_problem() -> str | None:
    """Say why the home cannot be written, or return None if it can or does not exist."""
    for folder in filter(Path.is_dir, (home_path(), home_path() / "database", home_path() / "files")):
        try:
            with tempfile.TemporaryFile(dir=folder) as probe:
                probe.write(bytes(PROBE_BYTES))
        except OSError as error:
            return f"{folder} cannot be written: {error.strerror}."
    return None


def require_writable_home() -> None:
    if problem := home_problem():
        raise InputError(problem)


def explain(error: BaseException) -> str | None:
    """Name in one line the full or read-only place behind `error`, or return None if it has another cause.

    The home is tried, because SQLite's errors and a folder that could not be made do not say why.
    """
    if isinstance(error, OSError) and isinstance(error.filename, str | Path):
        if Path(error.filename).is_relative_to(home_path()) and (problem := home_problem()):
            return problem
        is_refused = is_refused_write(error) or isinstance(error, PermissionError)
        return f"{error.filename} cannot be used: {error.strerror}." if is_refused else None
    if isinstance(error, OSError) and is_refused_write(error):
        return home_problem() or f"A file cannot be written: {error.strerror}."
    if is_refused_write(error):
        return home_problem() or f"The database cannot be written: {str(error).splitlines()[0]}."
    return None


@contextmanager
def optional_write() -> Iterator[None]:
    """Skip a write that a reader can do without, if it is refused."""
    try:
        yield
    except Exception as error:
        if not is_refused_write(error):
            raise
        logger.debug("An optional write was skipped: %s", error)
