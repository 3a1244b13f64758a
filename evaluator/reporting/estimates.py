"""A run's figures on a release: each slice's, and the mean of the ranked suites."""

import numpy as np

from evaluator.data.dataset import Dataset
from evaluator.metrics.bootstrap import RESAMPLES, Estimate, bootstrap, number_groups
from evaluator.metrics.curve import Curve
from evaluator.metrics.names import OVERALL
from evaluator.metrics.scale import ScoreScale
from evaluator.release.folder import Release
from evaluator.release.roles import overall_suites


def measure_suites(
    release: Release, dataset: Dataset, scores: np.ndarray, score_scale: ScoreScale, resamples: int = RESAMPLES
) -> dict[str, Estimate]:
    """Estimate the five metrics for each slice, by its key, with `OVERALL` first.

    `scores` holds the detector's own number for each row of the dataset.
    """
    oriented = score_scale.oriented(scores)
    probabilities = score_scale.probabilities(scores)
    groups, count = number_groups(dataset.groups)
    curves = {}
    for slice_, rows in release.rows_by_slice(dataset).items():
        slice_probabilities = None if probabilities is None else probabilities[rows]
        curves[slice_.key] = Curve(
            dataset.labels[rows], oriented[rows], slice_probabilities, groups[rows], balanced=True
        )
    estimates = dict(zip(curves, bootstrap(list(curves.values()), count, release.seed, resamples), strict=True))
    overall = [estimates[suite.name] for suite in overall_suites(release.manifest) if suite.name in estimates]
    return {OVERALL: Estimate.mean(overall), **estimates}
