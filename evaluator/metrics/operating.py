"""How a detector behaves at a threshold: whom it accuses, what it catches, and the papers' secondary metrics."""

import math
from functools import cached_property
from typing import Any, NotRequired, TypedDict

import numpy as np

from evaluator.metrics.names import DEV_FALSE_ALARMS, TARGET_FPRS
from evaluator.metrics.roc import Roc

CALIBRATION_BINS = 10
SURE = 1e-15  # log loss is infinite for a wrong answer of exactly 0 or 1
Z = 1.96


class Rate(TypedDict):
    """A share with its 95% interval. A worst case also names its `slice`."""

    value: float
    low: float
    high: float
    slice: NotRequired[str]


class AtThreshold(TypedDict):
    """The shares of human texts `flagged` and machine texts `caught`. A whole suite also has its worst cases."""

    flagged: Rate | None
    caught: Rate | None
    most_flagged: NotRequired[Rate | None]
    least_caught: NotRequired[Rate | None]
    non_native: NotRequired[Rate | None]


class Details(TypedDict):
    """A slice's figures beyond the five metrics: at the `dev` threshold, at `half`, and its TPR at fixed FPRs."""

    dev: AtThreshold | None
    half: AtThreshold
    tpr: dict[str, float | None]
    secondary: dict[str, float | None] | None
    machine_mean: NotRequired[float | None]


def dev_threshold(human_scores: np.ndarray) -> float:
    """The lowest score that no more than the allowed share of these human texts exceed."""
    return float(np.sort(human_scores)[-1 - int(DEV_FALSE_ALARMS * len(human_scores))])


class WeightedScores:
    """Scored texts, of which each class's `weights` add up to one. Higher scores mean machine."""

    def __init__(
        self, labels: np.ndarray, scores: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, groups: np.ndarray
    ) -> None:
        self.scores, self.probabilities, self.weights = scores, probabilities, weights
        self.human, self.machine = labels == 0, labels == 1
        totals = [np.bincount(groups[side], weights[side]) for side in (self.human, self.machine)]
        self.human_groups, self.machine_groups = map(np.count_nonzero, totals)
        # How many equal, independent observations each class is worth, given that a group's texts are related.
        self.effective_sample_sizes = [1 / float(total @ total) if len(total) else 0 for total in totals]

    def mean(self, values: np.ndarray, side: np.ndarray) -> float:
        return float((values[side] * self.weights[side]).sum())

    @cached_property
    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """FPR and TPR at every threshold, from the highest down."""
        return Roc(self.machine, self.scores).points(self.weights)

    def tpr_at(self, limit: Any) -> Any:
        """The highest TPR of any threshold whose FPR is within the limit."""
        fpr, tpr = self.roc
        return tpr[fpr.searchsorted(limit + 1e-12, "right") - 1]

    def binned(self, values: np.ndarray, bins: int) -> np.ndarray:
        """Weighted sums of `values` in equal bins of probability."""
        return np.bincount(np.minimum(self.probabilities * bins, bins - 1).astype(int), self.weights * values, bins)

    def at(self, flagged: np.ndarray) -> AtThreshold:
        """Return the shares of human texts flagged and machine texts caught."""
        humans, machines = self.effective_sample_sizes
        return {
            "flagged": _wilson(self.mean(flagged, self.human), humans) if humans else None,
            "caught": _wilson(self.mean(flagged, self.machine), machines) if machines else None,
        }

    def details(self, threshold: float | None) -> Details:
        has_both_classes = self.human_groups and self.machine_groups
        tpr: dict[str, float | None] = {}
        for name, fpr in TARGET_FPRS.items():
            # With fewer human texts than one in the rate, no threshold for it can be found.
            tpr[name] = float(self.tpr_at(fpr)) if has_both_classes and self.human_groups * fpr >= 1 else None
        return {
            "dev": None if threshold is None else self.at(self.scores > threshold),
            "half": self.at(self.probabilities > 0.5),
            "tpr": tpr,
            "secondary": self._secondary() if has_both_classes else None,
        }

    def calibration_metrics(self) -> dict[str, float]:
        """The secondary metrics that read the probabilities themselves, and not only which side of 0.5 they are on."""
        chances, sides = self.probabilities, (self.human, self.machine)
        losses = -np.log(np.maximum(np.where(self.machine, chances, 1 - chances), SURE))
        return {
            "log_loss": sum(self.mean(losses, side) for side in sides) / 2,
            "separation": self.mean(chances, self.machine) - self.mean(chances, self.human),
            "ece": float(np.abs(self.binned(chances - self.machine, CALIBRATION_BINS)).sum() / 2),
        }

    def _secondary(self) -> dict[str, float | None]:
        false, true = (self.mean(self.probabilities > 0.5, side) for side in (self.human, self.machine))
        return {
            "accuracy": (true + 1 - false) / 2,
            "precision": true / (true + false) if true + false else None,
            "recall": true,
            "f1": 2 * true / (1 + true + false),
            "fnr": 1 - true,
            "detection_rate": true,
        }


def _wilson(share: float, size: float) -> Rate:
    """A share with its 95% interval."""
    share, prior = min(share, 1), Z**2 / size
    centre, reach = (share + prior / 2) / (1 + prior), Z * math.sqrt((share * (1 - share) + prior / 4) / size)
    return {"value": share, "low": max(0, centre - reach / (1 + prior)), "high": min(1, centre + reach / (1 + prior))}
