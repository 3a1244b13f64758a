"""A private test's folder in storage. It is the only place where its texts, and anything that quotes them, are kept."""

import json
from contextlib import suppress
from typing import IO, Any
from uuid import UUID

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from evaluator.local.upload_records import TEXTS_PER_CHUNK, chunk_name
from evaluator.records import Record

ROOT = "private-tests"


class Folder:
    def __init__(self, test: UUID | str) -> None:
        self.path = f"{ROOT}/{test}"

    def open(self, name: str) -> IO[bytes]:
        return default_storage.open(f"{self.path}/{name}")

    def write(self, name: str, content: str | IO[bytes]) -> None:
        """Store a file, in place of any that has its name."""
        default_storage.delete(f"{self.path}/{name}")
        file = ContentFile(content.encode()) if isinstance(content, str) else File(content)
        default_storage.save(f"{self.path}/{name}", file)

    def json(self, name: str) -> Any:
        with self.open(name) as file:
            return json.load(file)

    def record[RecordT: Record](self, name: str, kind: type[RecordT]) -> RecordT:
        return kind.from_json(self.json(name))

    def text(self, row: int) -> str:
        return self.json(chunk_name(row))[row % TEXTS_PER_CHUNK]

    def texts(self, count: int) -> list[str]:
        return [text for start in range(0, count, TEXTS_PER_CHUNK) for text in self.json(chunk_name(start))]

    def names(self) -> list[str]:
        return _listing(self.path)[1]

    def remove(self) -> None:
        for name in self.names():
            default_storage.delete(f"{self.path}/{name}")
        with suppress(OSError):  # a worker has just written to it, and will remove it in turn
            default_storage.delete(self.path)


def stored_tests() -> list[str]:
    """Return the ids of the tests that have a folder."""
    return _listing(ROOT)[0]


def _listing(path: str) -> tuple[list[str], list[str]]:
    try:
        return default_storage.listdir(path)
    except FileNotFoundError:
        return [], []
