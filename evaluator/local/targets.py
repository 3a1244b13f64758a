"""The two things that a detector can be evaluated on locally. In what `measure` returns, the headline comes first."""

from pathlib import Path

import numpy as np

from detectors.examples import Labelled
from evaluator.data.layout import Layout
from evaluator.data.tables import read_table
from evaluator.metrics.bootstrap import Summary, measure
from evaluator.metrics.scale import ScoreScale
from evaluator.release.folder import Release
from evaluator.reporting.estimates import measure_suites


class DataFile:
    """A user's table of labelled texts."""

    release = split_name = None

    def __init__(self, path: Path) -> None:
        table = read_table(path, ["text", "label"])
        self.texts = table.texts()
        self.labels = Layout().labels(table)
        self.groups = (
            [name or f"\n{row}" for row, name in enumerate(table.names("group"))] if "group" in table.columns else None
        )

    def labelled(self) -> Labelled:
        """Return the texts as examples to train on.

        Without a group column, only copies of one text are kept together.
        """
        return Labelled(self.texts, self.labels.tolist(), self.groups or self.texts)

    def measure(self, scores: np.ndarray, score_scale: ScoreScale) -> dict[str, Summary]:
        """Return the metrics of the whole table, under a heading that gives its size."""
        estimate = measure(self.labels, score_scale.oriented(scores), score_scale.probabilities(scores), self.groups)
        return {f"{len(scores):,} texts": estimate.summary()}


class ReleaseSplit:
    """A release's test split or, in a copy that lacks it, its dev split."""

    def __init__(self, folder: Path) -> None:
        self.release = Release.open(folder)
        self.split_name = "test" if self.release.has_hidden else "dev"
        self.split = self.release.split(self.split_name)
        self.texts, self.labels = self.split.texts, self.split.labels

    def measure(self, scores: np.ndarray, score_scale: ScoreScale) -> dict[str, Summary]:
        """Return the metrics of each slice, by its key."""
        estimates = measure_suites(self.release, self.split, scores, score_scale)
        return {key: estimate.summary() for key, estimate in estimates.items()}
