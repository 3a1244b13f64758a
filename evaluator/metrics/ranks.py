"""Ranks, and how far each could be from the truth."""

from bisect import bisect_left
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

ALPHA = 0.05
# So many entries are compared with all the others at once, which keeps the working arrays in the processor's cache.
ENTRIES_PER_BLOCK = 32


def ranks(values: Sequence[float | None], *, higher_is_better: bool) -> list[int | None]:
    """Rank values from 1. Equal values share the better rank, and None has none.

    >>> ranks([0.7, 0.9, None, 0.9], higher_is_better=True)
    [3, 1, None, 1]
    """
    sign = -1 if higher_is_better else 1
    ordered = sorted(sign * value for value in values if value is not None)
    return [None if value is None else bisect_left(ordered, sign * value) + 1 for value in values]


def rank_ranges(values: np.ndarray, replicates: np.ndarray) -> np.ndarray:
    """Return each entry's best and worst plausible rank, where higher values are better.

    `replicates` has a row for each. An entry is tested against every other, by the standard error of their difference
    over the shared resamples, with Holm's correction across its own comparisons. Its range leaves out only the places
    of those that clearly differ.
    """
    count = len(values)
    if count < 2:
        return np.ones((count, 2), dtype=int)
    usable = replicates[:, ~np.isnan(replicates).any(axis=0)]  # a resample that lacks a class does so for all
    centred = usable - usable.mean(axis=1, keepdims=True)
    products = centred @ centred.T
    squares = products.diagonal()
    critical = np.array([NormalDist().inv_cdf(1 - ALPHA / 2 / left) for left in range(count - 1, 0, -1)], np.float32)
    blocks = []
    for start in range(0, count, ENTRIES_PER_BLOCK):
        rows = slice(start, start + ENTRIES_PER_BLOCK)
        # var(a - b) = var(a) + var(b) - 2 cov(a, b)
        variances = (squares - 2 * products[rows] + squares[rows, None]).astype(np.float32) / (usable.shape[1] - 1)
        z = (values - values[rows, None]).astype(np.float32) / np.sqrt(np.maximum(variances, 1e-20))
        largest_first = np.sort(np.abs(z), axis=1)[:, :0:-1]
        rejected = np.logical_and.accumulate(largest_first > critical, axis=1).sum(axis=1)
        cut = critical[np.maximum(rejected - 1, 0), None]
        blocks.append(np.column_stack([1 + (z > cut).sum(axis=1), count - (z < -cut).sum(axis=1)]))
    return np.concatenate(blocks)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values for multiple comparisons by Holm's method.

    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)].tolist()
