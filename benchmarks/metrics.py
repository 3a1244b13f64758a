"""Five metrics with 1,000 resamples, beside a scikit-learn loop over the same resamples.

python -m benchmarks.metrics [SCORES]
"""

import sys

import numpy as np
from sklearn import metrics

from benchmarks.timing import timed
from evaluator.metrics.bootstrap import RESAMPLES, SEED, measure


def loop(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    generator, rows = np.random.default_rng(SEED), []
    for _ in range(RESAMPLES):
        drawn = generator.integers(len(labels), size=len(labels))
        y, p = labels[drawn], scores[drawn]
        fpr, tpr, _ = metrics.roc_curve(y, p, drop_intermediate=False)
        ranking = [metrics.roc_auc_score(y, p), metrics.average_precision_score(y, p), np.interp(1, fpr + tpr, fpr)]
        rows.append([*ranking, metrics.brier_score_loss(y, p), fpr[tpr >= 0.95].min()])
    return np.array(rows)


def compare(name: str, labels: np.ndarray, scores: np.ndarray) -> None:
    theirs, their_seconds = timed(lambda: loop(labels, scores))
    ours, our_seconds = timed(lambda: measure(labels, scores, scores))
    print(
        f"{len(labels):,} scores, {name}: scikit-learn {their_seconds:.2f} s, Detectboard {our_seconds:.3f} s, "
        f"{their_seconds / our_seconds:.0f}x; largest difference {np.abs(ours.replicates - theirs).max():.1e}"
    )


def main(count: int) -> None:
    generator = np.random.default_rng(0)
    labels = generator.integers(2, size=count)
    scores = 1 / (1 + np.exp(-generator.normal(2 * labels - 1)))
    compare("no ties", labels, scores)
    compare("rounded to two decimals", labels, scores.round(2))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
