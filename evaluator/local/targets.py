"""A release as something to evaluate a detector on locally."""

from pathlib import Path

import numpy as np

from evaluator.metrics.bootstrap import Summary
from evaluator.metrics.scale import ScoreScale
from evaluator.release.folder import Release
from evaluator.reporting.estimates import measure_suites


class ReleaseSplit:
    """A release's test split or, in a copy that lacks it, its dev split."""

    def __init__(self, folder: Path) -> None:
        self.release = Release.open(folder)
        self.split_name = "test" if self.release.has_hidden else "dev"
        self.split = self.release.split(self.split_name)
        self.texts, self.labels = self.split.texts, self.split.labels

    def measure(self, scores: np.ndarray, score_scale: ScoreScale) -> dict[str, Summary]:
        """Return the metrics of each slice, by its key, with the overall ones first."""
        estimates = measure_suites(self.release, self.split, scores, score_scale)
        return {key: estimate.summary() for key, estimate in estimates.items()}
