"""A run's figures on a release: each suite's, and their mean."""

import numpy as np

from evaluator.metrics.bootstrap import Estimate, bootstrap, number_groups
from evaluator.metrics.curve import Curve
from evaluator.metrics.names import OVERALL
from evaluator.metrics.reading import Reading
from evaluator.releases.folder import Release, Split


def measure_suites(release: Release, split: Split, scores: np.ndarray, reading: Reading) -> dict[str, Estimate]:
    """Estimates by suite name, and `OVERALL`. `scores` holds the detector's own number for each row of `split`."""
    oriented, probabilities = reading.oriented(scores), reading.probabilities(scores)
    groups, count = number_groups(split.groups)

    def curve(rows: np.ndarray) -> Curve:
        chances = None if probabilities is None else probabilities[rows]
        return Curve(split.labels[rows], oriented[rows], chances, groups[rows], balanced=True)

    names = [suite["name"] for suite in release.suites]
    estimates = dict(zip(names, bootstrap([curve(split.suites == n) for n in names], count, release.seed), strict=True))
    ranked = [estimates[name] for name in release.ranked_suites]
    overall = Estimate(np.mean([e.values for e in ranked], axis=0), np.mean([e.replicates for e in ranked], axis=0))
    return {OVERALL: overall, **estimates}
