"""How a detector behaves at a threshold: whom it accuses, what it catches, and the papers' secondary metrics."""

import math
from functools import cached_property
from typing import Any, NotRequired, TypedDict

import numpy as np

from evaluator.metrics.names import DEV_FALSE_ALARMS, TARGET_FPRS, ThresholdName
from evaluator.metrics.roc import Roc

CALIBRATION_BINS = 10
MIN_PROBABILITY = 1e-15  # log loss is infinite for a wrong answer of exactly 0 or 1
Z_95 = 1.96


class Rate(TypedDict):
    """A share with its 95% interval. A worst case also names its `slice`."""

    value: float
    low: float
    high: float
    slice: NotRequired[str]


class AtThreshold(TypedDict):
    """The shares of human texts `flagged` and machine texts `caught`.

    A whole suite also has its worst cases, its rates in each of its `languages`, and the share of `polished` human
    texts that is flagged at each degree.
    """

    flagged: Rate | None
    caught: Rate | None
    most_flagged: NotRequired[Rate | None]
    least_caught: NotRequired[Rate | None]
    non_native: NotRequired[Rate | None]
    polished: NotRequired[dict[str, Rate | None]]
    languages: NotRequired[dict[str, "AtThreshold"]]


class Detection(TypedDict):
    """How well some machine texts are told from their suite's human ones."""

    auroc: float
    caught: Rate | None


class Paired(TypedDict):
    """An attack's texts `before` and `after` it, in the `groups` that have both. They are caught at `threshold`."""

    groups: int
    threshold: ThresholdName | None
    before: Detection
    after: Detection


class Details(TypedDict):
    """A slice's figures beyond the five metrics: at the `dev` threshold, at `half`, and its TPR at fixed FPRs."""

    dev: AtThreshold | None
    half: AtThreshold | None
    tpr: dict[str, float | None]
    secondary: dict[str, float | None] | None
    machine_mean: NotRequired[float | None]
    paired: NotRequired[Paired]


def dev_threshold(human_scores: np.ndarray) -> float:
    """Return the lowest score that no more than the allowed share of these human texts exceed."""
    return float(np.sort(human_scores)[-1 - int(DEV_FALSE_ALARMS * len(human_scores))])


class WeightedScores:
    """Scored texts, of which each class's `weights` add up to one. Higher scores mean machine."""

    def __init__(
        self, labels: np.ndarray, scores: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, groups: np.ndarray
    ) -> None:
        self.scores = scores
        self.probabilities = probabilities
        self.weights = weights
        self.human, self.machine = labels == 0, labels == 1
        totals = [np.bincount(groups[in_class], weights[in_class]) for in_class in (self.human, self.machine)]
        self.human_groups, self.machine_groups = map(np.count_nonzero, totals)
        # How many equal, independent observations each class is worth, given that a group's texts are related.
        self.effective_sample_sizes = [1 / float(total @ total) if len(total) else 0 for total in totals]

    def mean(self, values: np.ndarray, in_class: np.ndarray) -> float:
        """Return the weighted mean of `values` over one class."""
        return float((values[in_class] * self.weights[in_class]).sum())

    @cached_property
    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """FPR and TPR at every threshold, from the highest down."""
        return Roc(self.machine, self.scores).points(self.weights)

    def tpr_at(self, limit: Any) -> Any:
        """Return the highest TPR of any threshold whose FPR is within the limit, or within each of an array of them."""
        fpr, tpr = self.roc
        return tpr[fpr.searchsorted(limit + 1e-12, "right") - 1]

    def binned(self, values: np.ndarray, bins: int) -> np.ndarray:
        """Return the weighted sums of `values` in equal bins of probability."""
        return np.bincount(np.minimum(self.probabilities * bins, bins - 1).astype(int), self.weights * values, bins)

    def at(self, flagged: np.ndarray) -> AtThreshold:
        """Return the shares of human texts flagged and machine texts caught."""
        humans, machines = self.effective_sample_sizes
        return {
            "flagged": _wilson(self.mean(flagged, self.human), humans) if humans else None,
            "caught": _wilson(self.mean(flagged, self.machine), machines) if machines else None,
        }

    def details(self, threshold: float | None) -> Details:
        """Return the figures at the dev `threshold` and at a probability of 0.5, and the TPR at fixed FPRs."""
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
        """Return the secondary metrics that read the probabilities themselves, with no threshold."""
        probabilities = self.probabilities
        classes = self.human, self.machine
        losses = -np.log(np.maximum(np.where(self.machine, probabilities, 1 - probabilities), MIN_PROBABILITY))
        return {
            "log_loss": sum(self.mean(losses, in_class) for in_class in classes) / 2,
            "separation": self.mean(probabilities, self.machine) - self.mean(probabilities, self.human),
            "ece": float(np.abs(self.binned(probabilities - self.machine, CALIBRATION_BINS)).sum() / 2),
        }

    def _secondary(self) -> dict[str, float | None]:
        """Return the metrics at a probability of 0.5, with the classes weighing the same."""
        fpr, tpr = (self.mean(self.probabilities > 0.5, in_class) for in_class in (self.human, self.machine))
        return {
            "accuracy": (tpr + 1 - fpr) / 2,
            "precision": tpr / (tpr + fpr) if tpr + fpr else None,
            "recall": tpr,
            "f1": 2 * tpr / (1 + tpr + fpr),
            "fnr": 1 - tpr,
            "detection_rate": tpr,
        }


def _wilson(share: float, size: float) -> Rate:
    """Return a share with its 95% Wilson interval."""
    share = min(share, 1)
    prior = Z_95**2 / size
    centre = (share + prior / 2) / (1 + prior)
    half_width = Z_95 * math.sqrt((share * (1 - share) + prior / 4) / size) / (1 + prior)
    return {"value": share, "low": max(0, centre - half_width), "high": min(1, centre + half_width)}
