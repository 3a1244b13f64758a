"""The scores that `score` has so far, kept on disk so that an interrupted run goes on where it stopped."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from detectors.protocol import Precision, Scale
from evaluator.errors import InputError
from evaluator.hub import files
from evaluator.packages.spec import Spec
from evaluator.records import Record

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS settled (detector TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE IF NOT EXISTS scores (hash BLOB PRIMARY KEY, score REAL) WITHOUT ROWID;
    CREATE TEMP TABLE rows (id TEXT, hash BLOB);
"""
# What code in a folder, or beside other files, may be made of.
_CODE_FILES = (
    *("*.py", "*/*.py", "*.safetensors", "*/*.safetensors", "*.bin", "*.pt", "*.pkl", "*.joblib"),
    *("config.json", "tokenizer*.json"),
)


class Settled(Record):
    """What the first run found out about the detector, which later ones must keep to."""

    precision: Precision | None
    scale: Scale
    higher_is_machine: bool
    is_independent: bool = False


class Journal:
    """A SQLite file of scores by detector and text, and the list of rows that this run has to write.

    With no `path`, it is kept in memory. One run at a time holds it.
    """

    def __init__(self, path: Path | None, detector: str) -> None:
        self.path, self.detector = path, detector
        self.database = sqlite3.connect(path or ":memory:", timeout=0)
        try:
            self.database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            self.database.close()
            cause = "another run is using it" if "locked" in str(error) else str(error)
            raise InputError(f"{path} cannot hold this run's progress: {cause}.") from None

    def close(self, *, remove: bool) -> None:
        self.database.close()
        if self.path and remove:
            self.path.unlink(missing_ok=True)

    @property
    def settled(self) -> Settled | None:
        row = self.database.execute("SELECT value FROM settled WHERE detector = ?", [self.detector]).fetchone()
        return Settled.model_validate_json(row[0]) if row else None

    def settle(self, settled: Settled) -> None:
        with self.database:
            self.database.execute("REPLACE INTO settled VALUES (?, ?)", [self.detector, settled.model_dump_json()])

    def add_rows(self, ids: Sequence[str], texts: Sequence[str]) -> None:
        with self.database:
            self.database.executemany("INSERT INTO rows VALUES (?, ?)", zip(ids, map(self._hash, texts), strict=True))

    def save(self, texts: Sequence[str], scores: np.ndarray) -> None:
        with self.database:
            pairs = zip(map(self._hash, texts), scores.tolist(), strict=True)
            self.database.executemany("REPLACE INTO scores VALUES (?, ?)", pairs)

    def forget(self, texts: Sequence[str]) -> None:
        with self.database:
            self.database.executemany("DELETE FROM scores WHERE hash = ?", ([self._hash(text)] for text in texts))

    def score_of(self, text: str) -> float | None:
        row = self.database.execute("SELECT score FROM scores WHERE hash = ?", [self._hash(text)]).fetchone()
        return row[0] if row else None

    def is_empty(self) -> bool:
        return not self._one("SELECT EXISTS (SELECT 1 FROM scores)")

    def count_rows(self) -> int:
        return int(self._one("SELECT count(*) FROM rows"))

    def count_unscored(self) -> int:
        """Count the distinct texts that are still to be scored."""
        return int(self._one("SELECT count(DISTINCT hash) FROM rows WHERE hash NOT IN (SELECT hash FROM scores)"))

    def largest_score(self) -> float:
        """Return the largest magnitude among the rows' scores."""
        return self._one("SELECT max(abs(score)) FROM rows JOIN scores USING (hash)")

    def repeated_ids(self) -> list[str]:
        return [name for (name,) in self.database.execute("SELECT id FROM rows GROUP BY id HAVING count(*) > 1")]

    def scored_rows(self, size: int = 10_000) -> Iterator[tuple[list[str], np.ndarray]]:
        """Yield the ids and scores of the rows in order, some at a time."""
        cursor = self.database.execute("SELECT id, score FROM rows LEFT JOIN scores USING (hash) ORDER BY rows.rowid")
        while rows := cursor.fetchmany(size):
            yield [name for name, _ in rows], np.array([score for _, score in rows], dtype=float)

    def _one(self, query: str) -> float:
        return self.database.execute(query).fetchone()[0]

    def _hash(self, text: str) -> bytes:
        return hashlib.sha256(f"{self.detector}{text}".encode()).digest()[:16]


def identity_of(spec: Spec, *, may_reduce: bool) -> str:
    """Return a hash that changes with anything that could change the detector's scores, its files here included."""
    # A model at a relative path is within the detector's own folder.
    models = [model for model in spec.models if isinstance(model, Path) and model.is_absolute()]
    paths = [spec.path, *models] if spec.path else models
    states = [
        (str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns)
        for path in paths
        for file in _files_of(path, is_code=spec.kind == "code")
    ]
    return spec.fingerprint(repr([states, may_reduce]))


def _files_of(path: Path, *, is_code: bool) -> list[Path]:
    if not is_code and path.is_dir():
        return [path / name for name in files.detector_files(str(path), files.listing(path))]
    folder = path.parent if path.suffix == ".py" else path
    candidates = {path, *(file for pattern in _CODE_FILES for file in folder.glob(pattern))}
    return sorted(file for file in candidates if file.is_file())
