"""Five metrics with 1,000 resamples, beside a scikit-learn loop over the same resamples."""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn import metrics

from benchmarks.table import Row, timed
from evaluator.metrics.bootstrap import RESAMPLES, SEED, measure


def five(labels: np.ndarray, scores: np.ndarray) -> list[float]:
    fpr, tpr, _ = metrics.roc_curve(labels, scores, drop_intermediate=False)
    ranking = [metrics.roc_auc_score(labels, scores), metrics.average_precision_score(labels, scores)]
    return [*ranking, np.interp(1, fpr + tpr, fpr), metrics.brier_score_loss(labels, scores), fpr[tpr >= 0.95].min()]


def loop(labels: np.ndarray, scores: np.ndarray, resamples: int = RESAMPLES) -> np.ndarray:
    generator = np.random.default_rng(SEED)
    draws = (generator.integers(len(labels), size=len(labels)) for _ in range(resamples))
    return np.array([five(labels[drawn], scores[drawn]) for drawn in draws])


def compare(count: int, decimals: int | None, peers_resamples: int) -> Row:
    generator = np.random.default_rng(0)
    labels = generator.integers(2, size=count)
    scores = 1 / (1 + np.exp(-generator.normal(2 * labels - 1)))
    scores = scores if decimals is None else scores.round(decimals)
    theirs, their_seconds = timed(lambda: loop(labels, scores, peers_resamples))
    ours, seconds = timed(lambda: measure(labels, scores, scores))
    notes = f"Largest difference {np.abs(ours.replicates[:peers_resamples] - theirs).max():.0e}"
    if peers_resamples < RESAMPLES:
        tracemalloc.start()
        measure(labels, scores, scores)
        notes += f"; {tracemalloc.get_traced_memory()[1] / 1e9:.2f} GB; the peer's is scaled from {peers_resamples}"
        tracemalloc.stop()
    work = f"Five metrics, 1,000 resamples, {count:,} scores{' with ties' * (decimals is not None)}"
    return Row(work, "A scikit-learn loop", their_seconds * RESAMPLES / peers_resamples, seconds, "50", notes)


def rows(corpora: Path) -> Iterator[Row]:
    yield compare(10_000, None, RESAMPLES)
    yield compare(10_000, 2, RESAMPLES)
    yield compare(1_000_000, None, 20)
