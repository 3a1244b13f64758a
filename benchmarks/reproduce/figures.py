"""What is measured on a test split, and how a table shows it."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import direct
from detectors.examples import Labelled
from evaluator.metrics.bootstrap import measure
from evaluator.metrics.scale import ScoreScale


def figures(detector: Any, test: Labelled, passes: Path | None = None) -> dict[str, Any]:
    score_scale = ScoreScale(getattr(detector, "scale", "probability"), getattr(detector, "higher_is_machine", True))
    scores, labels = np.array(direct.in_calls(detector, test.texts, passes)), np.array(test.labels)
    measured = {"auroc": measure(labels, score_scale.oriented(scores), None, test.groups).summary()["auroc"]}
    if (probabilities := score_scale.probabilities(scores)) is not None:  # with the classes weighing the same
        measured["accuracy"] = np.mean([((probabilities > 0.5) == labels)[labels == label].mean() for label in (0, 1)])
    return measured | {"tested": len(labels)}


def with_interval(estimate: dict[str, float]) -> str:
    return f"{estimate['value']:.3f} ±{(estimate['high'] - estimate['low']) / 2:.3f}"
