"""The bootstrap for many large slices at once. Texts are gathered in bins of score, and a resample weighs the bins.

A slice of ordinary size has a bin for each distinct score, which loses nothing. A larger one has a few hundred, dense
where a metric reads the curve. Its values stay exact, and only the spread of its replicates comes from the bins.
"""

__lazy_modules__ = ["scipy"]  # slow to import, and most processes never need it

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import numpy as np
from scipy import sparse

from evaluator.metrics.bootstrap import RESAMPLES, SEED, draws, thread_count
from evaluator.metrics.curve import Curve

MAX_EXACT_SCORES = 4000
# Quantiles of each class, closer together towards the ends, where precision and the ROC curve change fastest.
QUANTILES = np.sin(np.linspace(0, np.pi / 2, 129)) ** 2
# Further edges around each operating point, in standard errors of its quantile.
NEARBY = np.linspace(-5, 5, 41)
# The counts that one thread holds, and the bin weights of its largest curve.
CELLS_PER_CHUNK, WEIGHTS_PER_CHUNK = 25_000_000, 400_000


class BinnedCurve:
    """One detector's scores on one slice, ready to be resampled.

    `groups` and `ones` have a number for each text, and are not copied, so the curves of a slice can share them.
    """

    def __init__(
        self,
        labels: np.ndarray,
        scores: np.ndarray,
        probabilities: np.ndarray | None,
        groups: np.ndarray,
        ones: np.ndarray,
        group_count: int,
        fprs: Sequence[float],
    ) -> None:
        self.fprs = fprs
        edges = _edges(labels, scores, fprs)
        cells = 2 * np.searchsorted(edges, scores, "right") + labels  # a cell is one class's texts in one bin
        sizes = np.bincount(cells)
        filled = np.flatnonzero(sizes)
        cell_numbers = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[cells]
        cell_labels, self.sizes = filled % 2, sizes[filled]
        cell_probabilities = None
        if probabilities is not None:  # the one that has the cell's mean squared error
            errors = np.sqrt(np.bincount(cell_numbers, (probabilities - labels) ** 2) / self.sizes)
            cell_probabilities = np.abs(cell_labels - errors)
        self.curve = Curve(cell_labels, filled // 2, cell_probabilities, np.arange(len(filled)), balanced=False)
        self.texts_by_group = sparse.coo_array((ones, (cell_numbers, groups)), shape=(len(filled), group_count))

    def metrics(self, counts: np.ndarray) -> np.ndarray:
        """Return a row of metrics for each column of `counts`, which says how often each group is drawn."""
        weights = (self.texts_by_group @ counts).reshape(len(self.sizes), -1)
        return self.curve.metrics(np.ascontiguousarray(weights.T, dtype=np.int32), self.fprs)

    def values(self) -> np.ndarray:
        """Return the metrics of the bins as they are, without resampling."""
        return self.curve.metrics(self.sizes[None], self.fprs)[0]


def resample(curves: Sequence[BinnedCurve], group_count: int) -> list[np.ndarray]:
    """Return each curve's replicates. The draws are those of `bootstrap`, and all the curves share them."""

    def measure_chunk(counts: np.ndarray) -> list[np.ndarray]:
        by_group = np.ascontiguousarray(counts.T, dtype=np.float32)
        return [curve.metrics(by_group) for curve in curves]

    largest = max(len(curve.sizes) for curve in curves)
    step = max(1, min(CELLS_PER_CHUNK // group_count, WEIGHTS_PER_CHUNK // largest, RESAMPLES // 4))
    drawn = (picks for chunk in draws(group_count, SEED, RESAMPLES, chunk=100_000) for picks in chunk)
    threads = thread_count()
    running: deque[Future[list[np.ndarray]]] = deque()
    chunks = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(0, RESAMPLES, step):
            counts = [np.bincount(picks, minlength=group_count).astype(np.uint8) for picks in islice(drawn, step)]
            running.append(pool.submit(measure_chunk, np.array(counts)))
            if len(running) > threads:  # drawing must not run far ahead, or it would fill the memory
                chunks.append(running.popleft().result())
        chunks += [future.result() for future in running]
    return [np.concatenate(of_curve) for of_curve in zip(*chunks, strict=True)]


def _edges(labels: np.ndarray, scores: np.ndarray, fprs: Sequence[float]) -> np.ndarray:
    """Return the lowest score of each bin."""
    distinct = np.unique(scores)
    if len(distinct) <= MAX_EXACT_SCORES:
        return distinct
    edges = []
    for label, operating_points in enumerate([[1 - fpr for fpr in fprs], [0.05]]):
        ordered = np.sort(scores[labels == label])
        if len(ordered):
            nearby = [point + NEARBY * np.sqrt(point * (1 - point) / len(ordered)) for point in operating_points]
            quantiles = np.clip(np.concatenate([QUANTILES, *nearby]), 0, 1)
            edges.append(ordered[(quantiles * (len(ordered) - 1)).round().astype(int)])
    lowest = np.concatenate(edges)
    # A score that several texts share gets a bin to itself, or its neighbours would be tied with them.
    following = distinct[np.minimum(np.searchsorted(distinct, lowest, "right"), len(distinct) - 1)]
    is_shared = np.diff(np.searchsorted(np.sort(scores), [lowest, following]), axis=0)[0] > 1
    return np.unique(np.concatenate([lowest, following[is_shared]]))
