"""A run's figures on a release: each slice's, and the mean of the ranked suites."""

import numpy as np

from evaluator.data.dataset import Dataset
from evaluator.metrics.bootstrap import RESAMPLES, Estimate, bootstrap, number_groups
from evaluator.metrics.curve import Curve
from evaluator.metrics.names import OVERALL
from evaluator.metrics.scale import ScoreScale
from evaluator.release.folder import Release


def measure_suites(
    release: Release, split: Dataset, scores: np.ndarray, score_scale: ScoreScale, resamples: int = RESAMPLES
) -> dict[str, Estimate]:
    """Estimates by slice key, after `OVERALL`. `scores` holds the detector's own number for each row of `split`."""
    oriented, probabilities = score_scale.oriented(scores), score_scale.probabilities(scores)
    groups, count = number_groups(split.groups)
    curves = {}
    for part, rows in release.rows_by_slice(split).items():
        chances = None if probabilities is None else probabilities[rows]
        curves[part.key] = Curve(split.labels[rows], oriented[rows], chances, groups[rows], balanced=True)
    estimates = dict(zip(curves, bootstrap(list(curves.values()), count, release.seed, resamples), strict=True))
    return {OVERALL: Estimate.mean([estimates[name] for name in release.ranked_suites]), **estimates}
