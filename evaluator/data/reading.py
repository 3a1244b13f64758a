"""The one reader: a user's files or in-memory data as batches of records, whatever their format and layout."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from evaluator.data import advice, labels
from evaluator.data.formats.json_files import tables_of
from evaluator.data.ids import row_id
from evaluator.data.layout import Content, Layout, UnknownLabelError, first_text, require_even_lists
from evaluator.data.locations import DataFile
from evaluator.data.rosters import find_with_rosters
from evaluator.data.table import Table, Wanted, as_name
from evaluator.data.tables import MissingColumnsError, read_batches, with_columns
from evaluator.data.wording import counted, number_of, some_of
from evaluator.errors import InputError

IN_MEMORY = "The data"


@dataclass(frozen=True)
class Batch:
    """Some texts or scores of one file. `rows` says which row of `table` each came from, since a row may hold two.

    `texts`, `scores` or `labels` are None where the file has none, or they were not asked for.
    """

    table: Table
    rows: np.ndarray
    ids: list[str]
    texts: list[str] | None
    scores: np.ndarray | None
    labels: np.ndarray | None

    def names(self, column: str) -> list[str]:
        """Return each text's value in a column, or the empty string."""
        values = self.table.names(column)
        return [values[row] for row in self.rows.tolist()]


class Reader:
    """Reads `data` as often as `batches` is called. It must be closed, since a zip is unpacked for as long.

    `data` is one or more locations, a data frame, or a list or dictionary of values. Each record must have the
    `content`, or else just an id or a text. `warnings` gathers what the user should know of the last reading.
    """

    def __init__(self, data: Any, layout: Layout, content: Content | None, *, with_labels: bool) -> None:
        self.data, self.layout, self.content, self.with_labels = data, layout, content, with_labels
        self.warnings: list[str] = []
        self.has_percentages = False
        with ExitStack() as unpacked:
            locations = as_locations(data)
            self.files, self._listed = (
                find_with_rosters(locations, layout, unpacked, self.warnings) if locations else ([], {})
            )
            self._unpacked = unpacked.pop_all()
        self._warnings_of_files = len(self.warnings)
        self._blank: list[str] = []
        self._unreadable: list[tuple[str, str]] = []
        self._lists = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._unpacked.close()

    def batches(self) -> Iterator[Batch]:
        self._blank, self._unreadable, self._lists = [], [], 0
        has_any = False
        try:
            for table, prefix, first_row in self._tables():
                batch = self._batch(table, prefix, first_row)
                if batch.ids:
                    has_any = True
                    yield batch
        except (MissingColumnsError, UnknownLabelError) as error:
            raise advice.explain(error, self.layout, self.content, with_labels=self.with_labels) from None
        if self._unreadable:
            (_, first), *others = self._unreadable
            rest = f" Nor can {counted([name for name, _ in others], 'other file', 30)} be read." if others else ""
            raise InputError(first + rest)
        del self.warnings[self._warnings_of_files :]
        if self._blank:
            scans = " A scanned PDF holds only pictures of its text." if ".pdf" in " ".join(self._blank).lower() else ""
            message = f"Left out for having no text: {counted(self._blank, 'item')}.{scans}"
            if not has_any:
                raise InputError(message)
            self.warnings.append(message)
        if not has_any:
            raise InputError(f"{self.files[0].name if self.files else IN_MEMORY} has no scores.")
        if self._lists:
            self.warnings.append(f"Only the first text was read from {number_of(self._lists, 'list')} of several.")

    def _tables(self) -> Iterator[tuple[Table, str, int]]:
        """Yield each table, with what its file's generated ids start with, and the number of its first row."""
        wanted = self.layout.wanted(self.content, with_labels=self.with_labels)
        sources = self._file_sources(wanted) if self.files else [("", _in_memory(self.data, wanted))]
        for prefix, tables in sources:
            first_row = 1
            for table in tables:
                if self.content != "score" or not self.layout.is_paired:  # two lists of scores need not pair up
                    require_even_lists(table)
                yield table, prefix, first_row
                first_row += len(table)

    def _file_sources(self, wanted: Wanted) -> Iterator[tuple[str, Iterator[Table]]]:
        label_column = self.layout.column("label")
        has_label_column = self.with_labels and self.layout.reads_labels
        depth = max(len(file.relative.parent.parts) for file in self.files)
        blank_folders = {f"folder{level}": "" for level in range(1, depth + 1)}
        path_labels = self._path_labels() if has_label_column and "label" not in self.layout.fields else {}
        for file in self.files:
            given = blank_folders | file.columns()
            if file in path_labels:
                given[label_column] = path_labels[file]
            given |= self._listed.get(file, {})
            prefix = f"{file.relative}:" if len(self.files) > 1 else ""
            yield prefix, self._file_tables(file, wanted, given)

    def _file_tables(self, file: DataFile, wanted: Wanted, given: dict[str, str]) -> Iterator[Table]:
        """Read a file, adding the `given` columns that it lacks."""
        own = wanted._replace(required=tuple(name for name in wanted.required if name not in given))
        try:
            for table in read_batches(file.path, own, file.name, is_document=file.is_document):
                added = given if table.unit else {"id": given["file"]} | given
                constants = {name: [value] * len(table) for name, value in added.items() if name not in table.columns}
                yield replace(table, columns=table.columns | constants)
        except MissingColumnsError as error:
            is_unlabelled = error.missing == self.layout.column("label") and "label" not in self.layout.fields
            if is_unlabelled and not error.table.unit:
                raise advice.explain_folders(file, error.table, self.files, self.layout) from None
            raise
        except InputError as error:
            if not file.is_document:
                raise
            self._unreadable.append(
                (file.name, str(error))
            )  # the rest are tried too, so that one message names them all

    def _path_labels(self) -> dict[DataFile, str]:
        """Return the label value of each file whose folders, or a table's own name, give it one."""
        found = {}
        for file in self.files:
            names = list(file.relative.parent.parts)
            if len(self.files) > 1 and not file.has_document_suffix:
                names.append(file.relative.name.partition(".")[0])
            if len(spoken_of := labels.labels_in_path(names, self.layout.human)) == 1:
                found[file] = spoken_of.pop()
        if labels.HUMAN not in found.values():  # a folder called "AI" with no "human" beside it may name a course
            return {}
        human = self.layout.human[0] if self.layout.human else "human"
        return {file: "machine" if label else human for file, label in found.items()}

    def _batch(self, table: Table, prefix: str, first_row: int) -> Batch:
        layout = self.layout
        ids = table.names(layout.column("id"))
        ids = [name or row_id(prefix, row) for row, name in enumerate(ids, first_row)]
        sides = layout.sides(self.content or "text")
        rows = np.repeat(np.arange(len(table)), len(sides))
        row_labels = None
        if layout.is_paired:
            row_labels = np.tile(np.array([side.label for side in sides], dtype=np.int8), len(table))
            if len(sides) > 1:
                ids = [f"{name}/{side}" for name in ids for side in ("human", "machine")]
        elif self.with_labels:
            label = sides[0].label
            row_labels = layout.labels(table) if label is None else np.full(len(table), label, dtype=np.int8)
        texts = scores = None
        if self.content == "score":
            scores = np.column_stack([self._scores(table, side.column) for side in sides]).ravel()
            if not layout.is_paired and layout.column("text") in table.columns:
                texts = list(map(as_name, table.columns[layout.column("text")]))
        elif all(side.column in table.columns for side in sides):
            by_side = [self._texts(table, side.column) for side in sides]
            texts = [text for pair in zip(*by_side, strict=True) for text in pair]
        batch = Batch(table, rows, ids, texts, scores, row_labels)
        return self._without_gaps(batch) if layout.is_paired or not table.unit else batch

    def _texts(self, table: Table, column: str) -> list[str]:
        self._lists += sum(isinstance(cell, list) and len(cell) > 1 for cell in table.columns[column])
        return table.parse(column, first_text)

    def _scores(self, table: Table, column: str) -> np.ndarray:
        scores, is_percent = table.scores(column)
        self.has_percentages |= is_percent
        return scores

    def _without_gaps(self, batch: Batch) -> Batch:
        """Leave out a blank document, or the missing half of a pair."""
        if batch.scores is not None:
            kept = np.flatnonzero(~np.isnan(batch.scores)).tolist()
        else:
            texts = batch.texts or []
            kept = [index for index, text in enumerate(texts) if text.strip()]
            self._blank += [name for name, text in zip(batch.ids, texts, strict=True) if not text.strip()]
        return Batch(
            table=batch.table,
            rows=batch.rows[kept],
            ids=[batch.ids[index] for index in kept],
            texts=batch.texts and [batch.texts[index] for index in kept],
            scores=None if batch.scores is None else batch.scores[kept],
            labels=None if batch.labels is None else batch.labels[kept],
        )


def as_locations(data: Any) -> Sequence[str | Path]:
    """Return the locations that `data` names, or none if it holds the values themselves.

    A list of strings holds texts, unless every one is the name of something on disk.
    """
    if isinstance(data, str | os.PathLike):
        return [os.fspath(data)]
    if not isinstance(data, list | tuple):
        return []
    is_named = (isinstance(item, os.PathLike) or _is_location(item) for item in data)
    return list(map(os.fspath, data)) if all(is_named) else []


class Location(str):
    """A string that is known to name files, as one from the command line is."""

    __slots__ = ()


def _is_location(item: Any) -> bool:
    is_path = isinstance(item, str) and len(item) < 1000 and ("." in item or "/" in item) and item.strip("./") != ""
    return isinstance(item, Location) or (is_path and os.path.exists(item))  # noqa: PTH110 (this one never raises)


def _in_memory(data: Any, wanted: Wanted) -> Iterator[Table]:
    if isinstance(data, Mapping) and any(hasattr(value, "with_format") for value in data.values()):
        raise InputError(f"The data set has several splits. Choose one of: {some_of(list(data))}.")
    if hasattr(data, "columns") or hasattr(data, "column_names"):
        from evaluator.data.formats.columnar import read_frame  # pyarrow is slow to import

        tables = read_frame(data, IN_MEMORY)
    elif isinstance(data, Mapping):
        tables = tables_of({name: _as_list(values) for name, values in data.items()}, IN_MEMORY, wanted)
    elif isinstance(values := _as_list(data), list):
        for number, value in enumerate(values, 1):
            if not isinstance(value, str | int | float | dict):
                kind = "one number" if "score" in wanted.required else "a text"
                raise InputError(f"Item {number} of the list is {value!r:.60}, but must be {kind} or a record.")
        tables = tables_of(values, IN_MEMORY, wanted)
    else:
        raise InputError(f"The data must be a path, a list, a dictionary or a data frame, not {type(data).__name__}.")
    return with_columns(tables, IN_MEMORY, wanted)


def _as_list(values: Any) -> Any:
    """Return an array, a series or a tuple as a list of Python's own values, and anything else as it is."""
    if hasattr(values, "tolist") or hasattr(values, "to_list"):
        return values.tolist() if hasattr(values, "tolist") else values.to_list()
    if isinstance(values, Sequence) and not isinstance(values, str | bytes):
        return [value.item() if isinstance(value, np.generic) else value for value in values]
    return values
