"""Intervals from resampling whole groups."""

import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from evaluator.metrics.curve import Curve
from evaluator.metrics.names import METRICS

RESAMPLES = 1000
SEED = 42
# Draws handled at once: few enough to stay in the CPU's cache, which also bounds memory.
CHUNK, MAX_CHUNK = 250_000, 4_000_000
MAX_THREADS = 4


class Interval(TypedDict):
    """A value with its 95% interval. The ends are None if no resample defines it."""

    value: float
    low: float | None
    high: float | None


Summary = dict[str, Interval | None]
Verdict = Literal["better", "worse", "unclear"]


class Estimate(NamedTuple):
    """The five metrics on the whole sample, and on each resample (one per row)."""

    values: np.ndarray
    replicates: np.ndarray

    @staticmethod
    def mean(estimates: Sequence["Estimate"]) -> "Estimate":
        """Average estimates that come from the same draws, resample by resample."""
        return Estimate(*(np.mean(each, axis=0) for each in zip(*estimates, strict=True)))

    def minus(self, other: "Estimate") -> "Estimate":
        """Return the paired difference from an estimate that comes from the same draws."""
        return Estimate(self.values - other.values, self.replicates - other.replicates)

    def summary(self, decimals: int | None = None) -> Summary:
        """Return each metric with its 95% percentile interval."""
        figures = intervals(self.values, self.replicates, decimals)
        return {metric.key: figure for metric, figure in zip(METRICS, figures, strict=True)}


def intervals(values: np.ndarray, replicates: np.ndarray, decimals: int | None = None) -> list[Interval | None]:
    """Give each value the 95% percentile interval of its column of replicates.

    Resamples that lack a class are skipped.
    """

    def rounded(value: float) -> float:
        return float(value) if decimals is None else round(float(value), decimals) + 0.0

    figures: list[Interval | None] = []
    for index, value in enumerate(values.tolist()):
        defined = replicates[~np.isnan(replicates[:, index]), index] if len(replicates) else ()
        low, high = map(rounded, np.percentile(defined, [2.5, 97.5])) if len(defined) else (None, None)
        figures.append(None if math.isnan(value) else Interval(value=rounded(value), low=low, high=high))
    return figures


def verdict(difference: Interval, *, higher_is_better: bool) -> Verdict:
    """Say what a paired difference shows. It is clear if its interval leaves out zero."""
    low, high = difference["low"], difference["high"]
    if low is None or high is None or low <= 0 <= high:
        return "unclear"
    return "better" if (low > 0) == higher_is_better else "worse"


def number_groups(groups: Sequence[str]) -> tuple[np.ndarray, int]:
    """Number groups in sorted order, so that the draws do not depend on the order of the rows."""
    numbers = {group: number for number, group in enumerate(sorted(set(groups)))}
    return np.fromiter((numbers[group] for group in groups), np.intp, len(groups)), len(numbers)


def draws(groups: int, seed: int, resamples: int, chunk: int) -> Iterator[np.ndarray]:
    """Yield the groups drawn in each resample, a few resamples at a time.

    The size of a chunk does not change them.
    """
    generator = np.random.default_rng(seed)
    step = max(1, chunk // groups)
    for start in range(0, resamples, step):
        yield generator.integers(groups, size=(min(step, resamples - start), groups))


def bootstrap(curves: Sequence[Curve], groups: int, seed: int = SEED, resamples: int = RESAMPLES) -> list[Estimate]:
    """Estimate every curve from the same draws, so that replicates can be averaged and subtracted."""

    def measure_chunk(drawn: np.ndarray) -> list[np.ndarray]:
        counts = np.empty(drawn.shape, dtype=np.int32)
        for row, picks in zip(counts, drawn, strict=True):
            row[:] = np.bincount(picks, minlength=groups)
        return [curve.metrics(counts) for curve in curves]

    # Slices hold few of the groups, so they need more resamples at once for NumPy's overhead to be small.
    chunk = min(MAX_CHUNK, CHUNK * groups * len(curves) // sum(curve.size for curve in curves))
    threads = thread_count()
    chunks = []
    with ThreadPoolExecutor(threads) as pool:
        for drawn in draws(groups, seed, resamples, chunk):
            chunks.append(pool.submit(measure_chunk, drawn))
            if len(chunks) > threads:
                chunks[-threads - 1].result()  # drawing must not run far ahead, or it would fill the memory
    each_once = np.ones((1, groups), dtype=np.int32)
    no_replicates = np.empty((0, len(METRICS)))
    estimates = []
    for index, curve in enumerate(curves):
        replicates = np.concatenate([no_replicates, *(chunk.result()[index] for chunk in chunks)])
        estimates.append(Estimate(curve.metrics(each_once)[0], replicates))
    return estimates


def measure(
    labels: np.ndarray,
    scores: np.ndarray,
    probabilities: np.ndarray | None = None,
    groups: Sequence[str] | None = None,
) -> Estimate:
    """Estimate the metrics of one set of scores, with every text weighing the same.

    Without groups, each text is its own.
    """
    numbers, count = (np.arange(len(labels)), len(labels)) if groups is None else number_groups(groups)
    return bootstrap([Curve(labels, scores, probabilities, numbers, balanced=False)], count)[0]


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(MAX_THREADS, cores)
