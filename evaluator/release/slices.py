"""The fixed list of slices that a release reports: a suite, and at most one facet of it."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from evaluator.data.dataset import Dataset, Slice
from evaluator.data.facets import MACHINE_FACETS, STORED_FACETS

# Figures on fewer groups than this say too much about single hidden texts, and too little about a detector.
MIN_GROUPS = 50
# In each class of a ranked suite, for it to be cut by length at all.
MIN_GROUPS_FOR_LENGTHS = 300


def rows_of(part: Slice, split: Dataset, reference: str) -> np.ndarray:
    """A generator or attack is set against the suite's human texts. The `reference` counts in its own slice only."""
    rows, human = split.columns["suite"] == part.suite, split.labels == 0
    if reference and part.facet != "attack":
        rows &= split.columns["attack"] != reference
    if part.facet:
        rows &= (split.columns[part.facet] == part.value) | (human & (part.facet in MACHINE_FACETS))
    return np.flatnonzero(rows)


def group_counts(split: Dataset, rows: np.ndarray) -> list[int]:
    """The number of groups with human text in these rows, and with machine text."""
    return [len({split.groups[row] for row in rows[split.labels[rows] == label]}) for label in (0, 1)]


def facet_slices(suite: str, split: Dataset, reference: str) -> Iterator[Slice]:
    """The slices of a suite that are large enough to show, in each facet that varies."""
    whole = split.columns["suite"] == suite
    for facet in STORED_FACETS:
        rows = whole & (split.labels == 1) if facet in MACHINE_FACETS else whole
        sizes = Counter(split.columns[facet][rows].tolist())
        values = [value for value, size in sizes.items() if value and size >= MIN_GROUPS and len(sizes) > 1]
        for value in sorted(values, key=lambda value: (value != reference, _natural(value))):
            if is_large_enough(part := Slice(suite, facet, value), split, reference):
                yield part


def is_large_enough(part: Slice, split: Dataset, reference: str) -> bool:
    counts = group_counts(split, rows_of(part, split, reference))
    return all(counts[label] >= MIN_GROUPS for label in np.unique(split.labels[split.columns["suite"] == part.suite]))


def _natural(value: str) -> list[str]:
    return [piece.zfill(12) if piece.isdecimal() else piece.lower() for piece in re.split(r"(\d+)", value)]
