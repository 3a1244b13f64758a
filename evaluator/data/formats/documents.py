"""Documents, each of which is one text, and workbooks."""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from evaluator.data.formats import extractor
from evaluator.data.formats.delimited import LINES_ABOVE_HEADER, looks_like_header
from evaluator.data.table import BATCH_ROWS, MAX_TEXT_CHARACTERS, Table, Wanted, by_name, column_name
from evaluator.errors import InputError

PLAIN_SUFFIXES = (".txt", ".md")
DOCUMENT_SUFFIXES = (*PLAIN_SUFFIXES, ".docx", ".pdf")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_FILE_BYTES = 100_000_000


class _Extractor(threading.local):
    """The child that parses files. It is kept for the next, since starting one takes longer than reading an essay."""

    child: subprocess.Popen[str] | None = None
    parent: int = 0

    def extract(self, kind: str, path: Path, name: str) -> Any:
        """Return what the child reads from a file, or raise an `InputError` that says why it could not."""
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{name} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
        child, self.child = self._running_child(), None  # one that is interrupted must not answer the next request
        assert child.stdin and child.stdout
        print(json.dumps([kind, str(path.absolute())]), file=child.stdin, flush=True)
        if not (line := child.stdout.readline()):
            child.communicate()
            raise InputError(
                f"{name} could not be read within the limits of {extractor.MAX_MEMORY / 10**9} GB of memory "
                f"and {extractor.MAX_SECONDS} seconds."
            )
        self.child = child
        reply = json.loads(line)
        if "error" in reply:
            raise InputError(f"{name} is not a readable {path.suffix} file: {reply['error'].rstrip('.'):.200}.")
        return reply["value"]

    def _running_child(self) -> subprocess.Popen[str]:
        if self.child and self.parent == os.getpid() and self.child.poll() is None:
            return self.child
        self.parent = os.getpid()
        child = subprocess.Popen(
            [sys.executable, "-P", extractor.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # a thread for each core would count as memory
        )
        atexit.register(_stop, child)
        return child


def _stop(child: subprocess.Popen[str]) -> None:
    with suppress(OSError), child:
        child.kill()


_extractor = _Extractor()


def read_document(path: Path, name: str) -> Iterator[Table]:
    """Yield a document as a table with one row, and a `text` column."""
    suffix = path.suffix.lower()
    if suffix in PLAIN_SUFFIXES:
        with path.open(encoding="utf-8-sig", newline="") as file:
            text = file.read(MAX_TEXT_CHARACTERS + 1)
    else:
        text = _extractor.extract(suffix[1:], path, name)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"{name} is over the limit of {MAX_TEXT_CHARACTERS:,} characters for one text.")
    yield Table(name, {"text": [text]}, [1], unit="")


def read_workbook(path: Path, name: str, wanted: Wanted) -> Iterator[Table]:
    """Read every sheet that has the wanted columns. With several, the column `sheet` tells them apart."""
    sheets: dict[str, list[list[Any]]] = _extractor.extract("workbook", path, name)
    headers = {}
    for sheet, rows in sheets.items():
        for index, row in enumerate(rows[:LINES_ABOVE_HEADER]):
            if wanted.is_met_by(set(map(column_name, row))):
                headers[sheet] = index
                break
    if not headers and (filled := [sheet for sheet, rows in sheets.items() if rows]):  # to say what it holds
        opening = sheets[filled[0]][:LINES_ABOVE_HEADER]
        headers[filled[0]] = next((index for index, row in enumerate(opening) if looks_like_header(row)), 0)
    for sheet, index in headers.items():
        header, *body = sheets[sheet][index:]
        numbered = [(number, row) for number, row in enumerate(body, index + 2) if any(map(column_name, row))]
        for start in range(0, len(numbered), BATCH_ROWS):
            numbers, rows_in_batch = zip(*numbered[start : start + BATCH_ROWS], strict=True)
            columns = by_name(name, zip(header, map(list, zip(*rows_in_batch, strict=True)), strict=True))
            if len(headers) > 1:
                columns.setdefault("sheet", [sheet] * len(numbers))
            yield Table(f"{name}, sheet {sheet}" if len(sheets) > 1 else name, columns, numbers, "row")
