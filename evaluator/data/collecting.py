"""Gathering what the reader yields into one dataset, with warnings of whatever would make its figures wrong."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from evaluator.data import labels
from evaluator.data.dataset import Dataset, text_hash
from evaluator.data.facets import STORED_FACETS, length_bins
from evaluator.data.ids import is_generated, is_key_column
from evaluator.data.layout import CLASS_NAMES, Content, Layout
from evaluator.data.reading import Batch, Reader
from evaluator.data.table import column_name, unify_spellings
from evaluator.data.wording import counted, some_of
from evaluator.errors import InputError

# With fewer groups than this in a class, and several texts in each, they are categories rather than groups.
MIN_GROUPS = 10
# The texts of each class that are searched for signs of reversed labels: from each batch, and in all.
SAMPLE_PER_BATCH, SAMPLE_SIZE = 500, 3000
MAX_VALUE_CHARACTERS = 200
REVERSED = "The labels may be reversed"


def read_dataset(
    data: Any, layout: Layout, content: Content | None, *, by: Sequence[str] | None = (), with_labels: bool = True
) -> Dataset:
    """Read all of `data`, keeping the facets and the columns named in `by`, or with None every column.

    Texts are kept only if they are the `content`.
    """
    with Reader(data, layout, content, with_labels=with_labels) as reader:
        return collect(reader, by)


def collect(reader: Reader, by: Sequence[str] | None = (), batches: Iterable[Batch] | None = None) -> Dataset:
    """Gather all of a reader's batches into a dataset. They are read now, unless they are given."""
    collector = _Collector(reader.layout, None if by is None else list(map(column_name, by)))
    for batch in batches or reader.batches():
        collector.add(batch, keeps_texts=reader.content == "text")
    return collector.dataset(reader.warnings)


class _Collector:
    def __init__(self, layout: Layout, by: list[str] | None) -> None:
        self.layout, self.by = layout, by
        self.ids: list[str] = []
        self.texts: list[str] = []
        self.hashes: list[bytes] = []
        self.labels: list[np.ndarray] = []
        self.scores: list[np.ndarray] = []
        self.named_groups: list[str] = []
        # Each text's first row among those that share its record, or have the same text.
        self.first_rows: list[int] = []
        self.first_row_of: dict[bytes, int] = {}
        self.columns: dict[str, list[str]] = defaultdict(list)
        self.available: dict[str, None] = {}
        self.blank: list[str] = []
        self.sample = _LabelSample()

    def add(self, batch: Batch, *, keeps_texts: bool) -> None:
        start = len(self.ids)
        self.ids += batch.ids
        self.available |= dict.fromkeys(batch.table.columns)
        if batch.labels is not None:
            self.labels.append(batch.labels)
            if self.layout.reads_labels:
                self.sample.add(batch, self.layout)
        if batch.scores is not None:
            self.scores.append(batch.scores)
        hashes = list(map(text_hash, batch.texts or []))
        self.hashes += hashes
        if keeps_texts and batch.texts:
            self.texts += batch.texts
            self.blank += [name for name, text in zip(batch.ids, batch.texts, strict=True) if not text.strip()]
        self._add_groups(batch, hashes, start)
        for name, values in self._columns_of(batch).items():
            column = self.columns[name]
            column += [""] * (start - len(column))
            column += (sys.intern(value[:MAX_VALUE_CHARACTERS]) for value in values)

    def _add_groups(self, batch: Batch, hashes: list[bytes], start: int) -> None:
        role = "question" if "question" in self.layout.fields and "group" not in self.layout.fields else "group"
        self.named_groups += map(sys.intern, batch.names(self.layout.column(role)))
        if batch.table.is_ragged:
            self.first_rows += range(start, start + len(batch.ids))
            return
        first_of_record = np.searchsorted(batch.rows, batch.rows).tolist()
        if hashes:
            self.first_rows += [self.first_row_of.setdefault(hashes[row], start + row) for row in first_of_record]
        else:
            self.first_rows += [start + row for row in first_of_record]

    def _columns_of(self, batch: Batch) -> dict[str, list[str]]:
        """Return the columns to keep, by the name that the user knows them by."""
        table, layout = batch.table, self.layout
        if self.by is None:
            names = [name for name in table.columns if name not in {side.column for side in layout.sides("text")}]
        else:
            names = self.by or [name for name in table.columns if name.removeprefix("folder").isdecimal()]
        # Where rows have no ids, a file of scores may share another column with them.
        keys = filter(is_key_column, table.columns) if is_generated(batch.ids[0]) else ()
        wanted = dict.fromkeys([*names, *STORED_FACETS, *keys])
        columns = {name: batch.names(layout.column(name)) for name in wanted if layout.column(name) in table.columns}
        if "length" in (self.by or ()) and "length" not in columns and batch.texts:
            columns["length"] = length_bins(batch.texts).tolist()
        return columns

    def dataset(self, warnings: list[str]) -> Dataset:
        warnings = list(warnings)
        if missing := [name for name in self.by or () if name not in self.columns]:
            choices = some_of([*self.available, "length"] if self.hashes else list(self.available), 30)
            raise InputError(
                f"There is no column {missing[0]!r:.60} to break the figures down by. There are: {choices}."
            )
        row_labels = np.concatenate(self.labels) if self.labels else np.empty(0, dtype=np.int8)
        if self.layout.human and len(row_labels) and row_labels.all():
            values = some_of(sorted(self.sample.label_values), 12)
            raise InputError(f"No text has the label {some_of(self.layout.human)}. The labels are: {values}.")
        if sign := self.sample.reversal():
            warnings.append(f"{REVERSED}: {sign}. {self.sample.advice()}")
        if self.blank:
            warnings.append(f"Blank, and scored all the same: {counted(self.blank, 'text')}.")
        if copies := len(self.hashes) - len(set(self.hashes)):
            warnings.append(f"Copies of an earlier text, which count again: {copies:,} of {len(self.ids):,}.")
        columns = {
            name: np.array(unify_spellings(values + [""] * (len(self.ids) - len(values))), dtype=object)
            for name, values in self.columns.items()
        }
        return Dataset(
            texts=self.texts,
            labels=row_labels,
            groups=self._groups(row_labels, warnings),
            columns=columns,
            ids=self.ids,
            text_hashes=self.hashes if len(self.hashes) == len(self.ids) else [],
            scores=np.concatenate(self.scores) if self.scores else None,
            warnings=warnings,
        )

    def _groups(self, row_labels: np.ndarray, warnings: list[str]) -> list[str]:
        """Return each text's group: the one named, unless those are categories, or else its record and its copies."""
        named = self.named_groups
        for label, class_name in enumerate(CLASS_NAMES if any(named) else ()):
            in_class = [named[row] for row in np.flatnonzero(row_labels == label).tolist()]
            values = sorted(set(in_class))
            if "" not in values and 0 < len(values) < MIN_GROUPS and len(in_class) >= 2 * len(values):
                warnings.append(
                    f"The group column looks like a category: the {len(in_class):,} {class_name} texts have only "
                    f"{counted(values, 'value')} in it. So the intervals resample single texts, not groups."
                )
                named = [""] * len(named)
                break
        return [name or f"\n{row:09}" for name, row in zip(named, self.first_rows, strict=True)]


class _LabelSample:
    """Some texts of each class, with all their columns, in which to look for signs that the labels are reversed."""

    def __init__(self) -> None:
        self.labels: list[int] = []
        self.texts: list[str] = []
        self.records: list[dict[str, Any]] = []
        self.label_values: set[str] = set()
        self.machine_value = ""
        self.sizes = [0, 0]

    def add(self, batch: Batch, layout: Layout) -> None:
        assert batch.labels is not None
        table, label_column = batch.table, layout.column("label")
        others = [name for name in table.columns if name not in (label_column, layout.column("text"))]
        values = table.names(label_column)
        if len(self.label_values) < 1000:
            self.label_values.update(values)
        for label in (labels.HUMAN, labels.MACHINE):
            rows = np.flatnonzero(batch.labels == label)
            room = min(SAMPLE_PER_BATCH, SAMPLE_SIZE - self.sizes[label])
            for row in rows[:: max(1, len(rows) // SAMPLE_PER_BATCH)][:room].tolist():
                self.sizes[label] += 1
                self.labels.append(label)
                self.texts.append(batch.texts[row][:5000] if batch.texts else "")
                self.records.append({name: table.columns[name][batch.rows[row]] for name in others})
                if label == labels.MACHINE:
                    self.machine_value = values[batch.rows[row]]

    def reversal(self) -> str | None:
        row_labels = np.array(self.labels)
        names = dict.fromkeys(name for record in self.records for name in record)
        columns = {name: [str(record.get(name) or "")[:100] for record in self.records] for name in names}
        return labels.reversal_in_columns(row_labels, columns) or labels.reversal_in_texts(row_labels, self.texts)

    def advice(self) -> str:
        return f"If {self.machine_value:.40} means human, say so with --human {self.machine_value:.40}."
