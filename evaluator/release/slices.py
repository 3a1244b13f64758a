"""The fixed list of slices that a release reports: a suite, and at most one facet of it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from evaluator.data.dataset import Dataset, Slice
from evaluator.data.facets import MACHINE_FACETS, POLISH_DEGREES, STORED_FACETS
from evaluator.data.wording import natural_order

# Figures on fewer groups than this say too much about single hidden texts, and too little about a detector.
MIN_GROUPS = 50
# In each class of a ranked suite, for it to be cut by length at all.
MIN_GROUPS_FOR_LENGTHS = 300
# With so many texts in each, groups are few because of how texts were linked, not for want of texts.
MANY_TEXTS_PER_GROUP = 10


def rows_of(slice_: Slice, dataset: Dataset, reference: str) -> np.ndarray:
    """Return the rows of a slice.

    A generator or attack is set against all the suite's human texts. The `reference` attack counts only in its own
    slice. In a suite of human texts alone, an attack is what was done to them, and its slice holds no others.
    """
    rows = dataset.columns["suite"] == slice_.suite
    human = (dataset.labels == 0) & dataset.labels[rows].any()
    if reference and slice_.facet != "attack":
        rows &= dataset.columns["attack"] != reference
    if slice_.facet:
        rows &= (dataset.columns[slice_.facet] == slice_.value) | (human & (slice_.facet in MACHINE_FACETS))
    return np.flatnonzero(rows)


def group_counts(dataset: Dataset, rows: np.ndarray) -> list[int]:
    """Count the groups that have human text in these rows, and those that have machine text."""
    return [len({dataset.groups[row] for row in rows[dataset.labels[rows] == label]}) for label in (0, 1)]


def facet_slices(suite: str, dataset: Dataset, reference: str) -> Iterator[Slice]:
    """Yield the slices of a suite that are large enough to report, in each facet that varies."""
    in_suite = dataset.columns["suite"] == suite
    has_machines = dataset.labels[in_suite].any()
    for facet in STORED_FACETS:
        rows = in_suite & (dataset.labels == 1) if facet in MACHINE_FACETS and has_machines else in_suite
        sizes = Counter(dataset.columns[facet][rows].tolist())
        values = [value for value, size in sizes.items() if value and size >= MIN_GROUPS and len(sizes) > 1]
        for value in sorted(values, key=lambda value: (value != reference, _order_of(value))):
            slice_ = Slice(suite, facet, value)
            if is_large_enough(slice_, dataset, reference):
                yield slice_


def small_slices_of(suite: str, dataset: Dataset, reference: str) -> Iterator[tuple[Slice, int]]:
    """Yield the slices of a suite that are too small to report, each with the groups of its smaller class.

    A value that only the public splits have is no slice at all.
    """
    in_suite = np.flatnonzero(dataset.columns["suite"] == suite)
    labels = np.unique(dataset.labels[in_suite]).tolist()
    for facet in STORED_FACETS:
        needed = labels[-1:] if facet in MACHINE_FACETS else labels
        rows = in_suite[np.isin(dataset.labels[in_suite], needed)]
        values = set(dataset.columns[facet][rows].tolist())
        if reference and facet != "attack":
            rows = rows[dataset.columns["attack"][rows] != reference]
        members = {(dataset.columns[facet][row], int(dataset.labels[row]), dataset.groups[row]) for row in rows}
        sizes = Counter((value, label) for value, label, _ in members)
        for value in sorted(values - {""}) if len(values) > 1 else []:
            if (groups := min(sizes[value, label] for label in needed)) < MIN_GROUPS:
                yield Slice(suite, facet, value), groups


def is_large_enough(slice_: Slice, dataset: Dataset, reference: str) -> bool:
    """Return whether a slice has enough groups of each class that its suite has."""
    counts = group_counts(dataset, rows_of(slice_, dataset, reference))
    return all(
        counts[label] >= MIN_GROUPS for label in np.unique(dataset.labels[dataset.columns["suite"] == slice_.suite])
    )


def _order_of(value: str) -> list[str]:
    """Return a sort key that puts numbers, and degrees of polish, in their order."""
    return natural_order(f"polish_{list(POLISH_DEGREES).index(value)}" if value in POLISH_DEGREES else value)
