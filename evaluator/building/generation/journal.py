"""Outputs already generated, so that an interrupted build resumes and a repeated one gives the same text."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path


class Journal:
    """A cache of generated text, in SQLite.

    It holds hidden text. Its keys are keyed hashes of everything that decides an output.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path = folder / "generated.sqlite3"

    def read(self, keys: Iterable[bytes]) -> dict[bytes, str]:
        """Return the outputs that are stored under any of these keys."""
        with closing(self._connect()) as database:
            rows = (database.execute("SELECT key, output FROM outputs WHERE key = ?", [key]).fetchone() for key in keys)
            return dict(filter(None, rows))

    def items(self) -> Iterator[tuple[bytes, str]]:
        """Yield every key with its output, in the order of the keys."""
        with closing(self._connect()) as database:
            yield from database.execute("SELECT key, output FROM outputs ORDER BY key")

    def write(self, outputs: dict[bytes, str]) -> None:
        """Store a batch in one transaction, so that a resumed build forms the same batches."""
        with closing(self._connect()) as database, database:
            database.executemany("INSERT OR IGNORE INTO outputs VALUES (?, ?)", outputs.items())

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=60)
        database.execute("CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, output TEXT NOT NULL)")
        return database
