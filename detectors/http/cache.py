"""The answers that an HTTP detector has given, kept on disk so that no text is paid for twice."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Protocol

from pydantic import JsonValue

from detectors.http import HttpDetectorError
from detectors.http.description import Description
from detectors.user_cache import user_cache

BUSY_SECONDS = 60
SCHEMA = """
CREATE TABLE IF NOT EXISTS requests (
    hash TEXT PRIMARY KEY,
    task TEXT,
    answer TEXT,
    saved_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
)"""


def cache_file(host: str) -> Path:
    """Return the file that holds a host's answers."""
    return user_cache() / "answers" / f"{host}.sqlite"


class AnswerStore(Protocol):
    """Where a detector keeps what it has paid for, by `Description.request_hash`. Threads share one."""

    def score(self, request_hash: str) -> float | None: ...

    def task(self, request_hash: str) -> str | None: ...

    def save_answer(self, request_hash: str, answer: JsonValue) -> None: ...

    def save_task(self, request_hash: str, task: str | None) -> None: ...


class AnswerCache:
    """For each request, its answer or the id of the task that will give it. Threads may share one.

    Whole answers are kept, so that another score can be read from them for nothing. They often quote the text, so only
    the user may read the file. Each write is committed at once.
    """

    def __init__(self, description: Description) -> None:
        self.description = description
        self.path = cache_file(description.host)
        self._lock = threading.Lock()
        with self._in_use():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600))
            self._database = sqlite3.connect(
                self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._database.execute(SCHEMA)

    def close(self) -> None:
        self._database.close()

    def score(self, request_hash: str) -> float | None:
        """Return the score in the saved answer. One with no score, which may be an error's text, counts as none."""
        answer = self._read("answer", request_hash)
        return None if answer is None else self.description.score_in(json.loads(answer))

    def task(self, request_hash: str) -> str | None:
        """Return the id of the task that was started for a request, unless it has ended."""
        return self._read("task", request_hash)

    def save_answer(self, request_hash: str, answer: JsonValue) -> None:
        self._write("answer", request_hash, json.dumps(answer))

    def save_task(self, request_hash: str, task: str | None) -> None:
        self._write("task", request_hash, task)

    def _read(self, column: Literal["task", "answer"], request_hash: str) -> str | None:
        with self._in_use():
            rows = self._database.execute(f"SELECT {column} FROM requests WHERE hash = ?", [request_hash]).fetchall()
        return rows[0][0] if rows else None

    def _write(self, column: Literal["task", "answer"], request_hash: str, value: str | None) -> None:
        """Replace a request's row, which empties its other column."""
        with self._in_use():
            self._database.execute(f"REPLACE INTO requests (hash, {column}) VALUES (?, ?)", [request_hash, value])

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        """Hold the lock, and turn a fault of the file into an error that names it."""
        try:
            with self._lock:
                yield
        except (OSError, sqlite3.Error) as error:
            raise HttpDetectorError(
                f"Answers cannot be kept in {self.path} ({error}). Repair it, or set XDG_CACHE_HOME to another folder."
            ) from None
