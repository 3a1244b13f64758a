"""Rewritten machine texts beside their own originals, so that a difference is the rewriting's doing."""

import numpy as np

from evaluator.data.dataset import Dataset, Slice
from evaluator.data.facets import MIXED_ATTACKS
from evaluator.release.slices import MIN_GROUPS, rows_of


def paired_rows(slice_: Slice, dataset: Dataset, reference: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the rows of an attack's originals and of its rewrites, in the groups that have both.

    Both keep the suite's human texts. There is no pair for any other slice, or of too few groups to report.
    """
    if not reference or slice_.facet != "attack" or slice_.value == reference or slice_.value in MIXED_ATTACKS:
        return None
    before = rows_of(slice_._replace(value=reference), dataset, reference)
    after = rows_of(slice_, dataset, reference)
    shared = _machine_groups(dataset, before) & _machine_groups(dataset, after)
    if len(shared) < MIN_GROUPS or dataset.labels[after].all():
        return None

    def in_both(rows: np.ndarray) -> np.ndarray:
        return rows[[not dataset.labels[row] or dataset.groups[row] in shared for row in rows]]

    return in_both(before), in_both(after)


def _machine_groups(dataset: Dataset, rows: np.ndarray) -> set[str]:
    return {dataset.groups[row] for row in rows[dataset.labels[rows] == 1]}
