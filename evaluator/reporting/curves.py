"""Curves on fixed grids. They are drawn from dev text only: those of hidden text would give away its labels."""

import numpy as np

from evaluator.metrics.operating import CALIBRATION_BINS, WeightedScores

FPR_GRID = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, *(step / 20 for step in range(1, 21)))
RECALL_GRID = tuple(step / 20 for step in range(1, 21))
HISTOGRAM_BINS = 20
# A calibration bin with less of the texts than this is too noisy to draw.
MIN_BIN_SHARE = 0.01


# By name, each curve's points as [x, y].
Curves = dict[str, list[list[float]]]


def curves_of(texts: WeightedScores) -> Curves:
    """Return each class's histogram and, given both classes, the ROC, precision and calibration curves."""
    middles = (np.arange(HISTOGRAM_BINS) + 0.5) / HISTOGRAM_BINS
    classes = {"human": texts.human, "machine": texts.machine}
    histograms = {
        name: _pairs(middles, texts.binned(in_class, HISTOGRAM_BINS))
        for name, in_class in classes.items()
        if in_class.any()
    }
    if len(histograms) < 2:
        return histograms
    limits = np.array([limit for limit in FPR_GRID if limit * texts.human_groups >= 1])
    fpr, tpr = texts.roc
    reached = np.minimum(tpr.searchsorted(np.array(RECALL_GRID) - 1e-9), len(tpr) - 1)
    size = texts.binned(np.ones(len(texts.scores)), CALIBRATION_BINS)
    predicted = texts.binned(texts.probabilities, CALIBRATION_BINS)
    observed = texts.binned(texts.machine, CALIBRATION_BINS)
    is_drawn = size / 2 >= MIN_BIN_SHARE
    return histograms | {
        "roc": _pairs(limits, texts.tpr_at(limits)),
        "precision": _pairs(np.array(RECALL_GRID), tpr[reached] / (tpr[reached] + fpr[reached])),
        "calibration": _pairs(predicted[is_drawn] / size[is_drawn], observed[is_drawn] / size[is_drawn]),
    }


def _pairs(x: np.ndarray, y: np.ndarray) -> list[list[float]]:
    return np.column_stack([x, y]).round(3).tolist()
