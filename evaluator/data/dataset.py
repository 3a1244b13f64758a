"""Labelled texts with their groups and facets, as everything that measures a detector takes them."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evaluator.data.language import language_shares


class Slice(NamedTuple):
    """A suite, or the part of it that has one value of one facet."""

    suite: str
    facet: str = ""
    value: str = ""

    @property
    def key(self) -> str:
        """The name under which its figures are stored: `suite`, or `suite/facet/value`."""
        return f"{self.suite}/{self.facet}/{self.value}" if self.facet else self.suite


@dataclass(frozen=True)
class Dataset:
    """Texts with their labels, where 1 is machine, and their groups.

    `columns` holds what rows are selected by: their suite, their split and the facets. `rows_by_slice` is a cache,
    which `Release.rows_by_slice` fills.

    A user's own data also has `ids`, and the `warnings` that reading it gave. Its `texts` or `labels` are empty if they
    were not read, and its `scores` are those that came in the same file. `text_hashes` stand in for unread texts.
    """

    texts: list[str]
    labels: np.ndarray
    groups: list[str]
    columns: dict[str, np.ndarray]
    rows_by_slice: dict[Slice, np.ndarray] = field(default_factory=dict, compare=False)
    ids: list[str] = field(default_factory=list)
    text_hashes: list[bytes] = field(default_factory=list)
    scores: np.ndarray | None = None
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.groups)

    def __repr__(self) -> str:
        machines = int(self.labels.sum())
        classes = f": {len(self.labels) - machines:,} human, {machines:,} machine" if len(self.labels) else ""
        return f"<Dataset of {len(self):,} texts{classes}. Columns: {', '.join(self.columns) or 'none'}>"

    @cached_property
    def language_shares(self) -> dict[str, float]:
        """The share of the texts in each of their main languages."""
        return language_shares(self.texts, list(self.columns.get("language", [])))

    def take(self, rows: np.ndarray) -> "Dataset":
        """Return the same data with only these rows."""

        def of[T](values: list[T]) -> list[T]:
            return [values[row] for row in rows.tolist()] if values else []

        return Dataset(
            texts=of(self.texts),
            labels=self.labels[rows] if len(self.labels) else self.labels,
            groups=of(self.groups),
            columns={name: values[rows] for name, values in self.columns.items()},
            ids=of(self.ids),
            text_hashes=of(self.text_hashes),
            scores=None if self.scores is None else self.scores[rows],
            warnings=self.warnings,
        )


def text_hash(text: str) -> bytes:
    """Return a short hash by which copies of one text are found."""
    return hashlib.sha1(text.strip().encode(errors="replace"), usedforsecurity=False).digest()[:12]
