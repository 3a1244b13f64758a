"""Reading one file, in any format, as tables of rows."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from evaluator.data.formats import delimited, documents, json_files
from evaluator.data.table import Table, Wanted
from evaluator.errors import InputError

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
ARROW_SUFFIXES = (".arrow", ".feather")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *JSON_SUFFIXES, *ARROW_SUFFIXES, *documents.WORKBOOK_SUFFIXES)
# Formats that people have texts in, with what to save them as.
UNREAD_SUFFIXES = {
    ".doc": ".docx",
    ".odt": ".docx",
    ".rtf": ".docx",
    ".pages": ".docx",
    ".numbers": ".xlsx",
} | dict.fromkeys((".pkl", ".pickle"), "Parquet or JSON Lines")
LFS_POINTER = b"version https://git-lfs"


class MissingColumnsError(InputError):
    """A file lacks a column that is needed. `table` holds its first rows."""

    def __init__(self, table: Table, wanted: Wanted) -> None:
        self.table = table
        self.missing = next((name for name in wanted.required if name not in table.columns), None) or wanted.any_of[0]
        super().__init__(f"{table.name} has no {self.missing} column. It has: {', '.join(table.columns):.200}.")


def suffix_of(name: str) -> str:
    """Return the suffix that gives a file's format, or nothing if none does.

    >>> [suffix_of(name) for name in ("a.JSONL.gz", "a.jsonl.train", "a.json.csv", "a.bak")]
    ['.jsonl', '.jsonl', '.csv', '']
    """
    known = (*TABLE_SUFFIXES, *documents.DOCUMENT_SUFFIXES, *UNREAD_SUFFIXES)
    return next((suffix for suffix in reversed(Path(name.lower()).suffixes) if suffix in known), "")


def read_batches(path: Path, wanted: Wanted, name: str = "", *, is_document: bool = False) -> Iterator[Table]:
    """Yield a file's rows, a batch at a time. Its format comes from its suffix, and is CSV by default.

    A .txt file is a table if it has the wanted header, unless it `is_document`. Messages call the file `name`.
    """
    name = name or str(path)
    try:
        yield from with_columns(_batches(path, name, wanted, is_document), name, wanted)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is not a whole gzip file.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def with_columns(tables: Iterator[Table], name: str, wanted: Wanted) -> Iterator[Table]:
    """Pass on tables, refusing a source that has no rows or lacks the wanted columns."""
    is_empty = True
    for table in filter(len, tables):
        if not wanted.is_met_by(table.columns):
            raise MissingColumnsError(table, wanted)
        is_empty = False
        yield table
    if is_empty:
        raise InputError(f"{name} has no rows.")


def read_table(path: Path, required: Sequence[str]) -> Table:
    """Read the whole of a file that has the `required` columns."""
    tables = list(read_batches(path, Wanted(tuple(required))))
    names = dict.fromkeys(name for table in tables for name in table.columns)
    columns = {name: [cell for each in tables for cell in each.columns.get(name, [None] * len(each))] for name in names}
    return replace(tables[0], columns=columns, positions=[position for each in tables for position in each.positions])


def _batches(path: Path, name: str, wanted: Wanted, is_document: bool) -> Iterator[Table]:
    suffix = suffix_of(path.name)
    if path.exists() and not path.is_file():
        raise InputError(f"{name} is not a file. If it is a pipe, save what it gives first.")
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise InputError(f"{name} is a Git LFS pointer, not the data. Run `git lfs pull` in its repository.")
    if suffix in UNREAD_SUFFIXES:
        raise InputError(f"{name} is a {suffix} file, which is not read. Save it as {UNREAD_SUFFIXES[suffix]}.")
    if suffix in (".parquet", *ARROW_SUFFIXES):
        from evaluator.data.formats import columnar  # pyarrow is slow to import

        return columnar.read_parquet(path, name) if suffix == ".parquet" else columnar.read_arrow(path, name)
    if suffix in documents.WORKBOOK_SUFFIXES:
        return documents.read_workbook(path, name, wanted)
    if suffix in JSON_SUFFIXES:
        return json_files.read_json(path, name, wanted)
    if path.suffix.lower() in documents.DOCUMENT_SUFFIXES and (is_document or not _is_table(path, name, wanted)):
        return documents.read_document(path, name)
    return delimited.read_delimited(path, name, wanted)


def _is_table(path: Path, name: str, wanted: Wanted) -> bool:
    """Return whether a file with a document's suffix is a table, as the .txt that a spreadsheet saves is."""
    if path.suffix.lower() != ".txt" or not path.stat().st_size:
        return False
    header = delimited.find_header(path, name, wanted)
    if header.is_wanted:
        return header.line == 1 or len(wanted.required) > 1
    return header.delimiter == "\t" and delimited.looks_like_header(header.names)
