"""Whom one detector flags in a user's own data, and at what threshold it would be safe."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from evaluator.errors import InputError
from evaluator.metrics import accusations
from evaluator.metrics.accusations import Count
from evaluator.metrics.scale import ScoreScale
from evaluator.reporting.results import Flagged, InnocentShare, SafeThreshold

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class DetectorScores:
    """A detector's own number for each text of a dataset, or NaN where it has none.

    A `threshold` is a probability or, for raw scores, one of its own numbers. `run` says how it was run.
    `no_verdict` says why nothing may be concluded from its figures, if that is so.
    """

    name: str
    scores: np.ndarray
    score_scale: ScoreScale = field(default_factory=ScoreScale)
    threshold: float | None = None
    run: dict[str, object] | None = None
    no_verdict: str | None = None

    @cached_property
    def oriented(self) -> np.ndarray:
        return self.score_scale.oriented(self.scores)

    @cached_property
    def probabilities(self) -> np.ndarray | None:
        return self.score_scale.probabilities(self.scores)


class Flagger:
    """Applies thresholds to one detector's scores. Without one of its own, it flags a probability above 0.5."""

    def __init__(self, detector: DetectorScores) -> None:
        self.is_raw = detector.probabilities is None
        # Thresholds are in the detector's own units, and `levels` in those units but rising towards machine.
        self.sign = -1 if self.is_raw and not detector.score_scale.higher_is_machine else 1
        self.levels = detector.oriented if detector.probabilities is None else detector.probabilities
        self.threshold, self.rule = detector.threshold, None
        self.is_flagged: np.ndarray | None = None
        if self.threshold is not None:
            require_fitting_threshold(detector.name, self.threshold, detector.score_scale)
            self.is_flagged = self.levels >= self.sign * self.threshold
            self.rule = rule_of(float(f"{self.threshold:.6g}"), is_raw=self.is_raw, higher_is_machine=self.sign > 0)
        elif not self.is_raw:
            self.threshold, self.is_flagged = DEFAULT_THRESHOLD, self.levels > DEFAULT_THRESHOLD
            self.rule = f"a probability above {DEFAULT_THRESHOLD}"

    def flagged(self, human: "Texts", machine: "Texts") -> Flagged | None:
        if self.threshold is None or self.is_flagged is None:
            return None
        return Flagged(
            threshold=self.threshold, human=human.count(self.is_flagged), machine=machine.count(self.is_flagged)
        )

    def flagged_rows(self, rows: np.ndarray) -> list[int]:
        """Return those of the rows that are flagged, the most suspect first."""
        flagged = rows[:0] if self.is_flagged is None else rows[self.is_flagged[rows]]
        return flagged[np.argsort(-self.levels[flagged], kind="stable")].tolist()

    def safe_threshold(self, human: "Texts", machine: "Texts", max_fpr: float) -> SafeThreshold | None:
        """Find the most lenient threshold that is safe, or else how many more human texts that takes."""
        if not len(human.rows):
            return None
        allowed = accusations.allowed_false_alarms(len(human.rows), human.size, max_fpr)
        if allowed is None:
            lacking = (accusations.texts_needed(max_fpr) - human.size) * len(human.rows) / human.size
            return SafeThreshold(max_fpr=max_fpr, more_texts=max(1, math.ceil(lacking - 1e-9)), flagged=None)
        highest_passed = float(np.sort(self.levels[human.rows])[-1 - allowed])
        limit = float(self.levels[self.levels > highest_passed].min(initial=math.inf if self.is_raw else 1))
        if limit == highest_passed:
            return SafeThreshold(max_fpr=max_fpr, more_texts=0, flagged=None)
        level = accusations.short_number_above(highest_passed, limit)
        is_flagged = self.levels >= level
        human = replace(human, has_intervals=False)  # these texts chose the threshold, and its bound is `max_fpr`
        flagged = Flagged(threshold=self.sign * level, human=human.count(is_flagged), machine=machine.count(is_flagged))
        return SafeThreshold(max_fpr=max_fpr, more_texts=0, flagged=flagged)


@dataclass(frozen=True)
class Texts:
    """The `rows` of one class in one slice, and the `groups` of the whole dataset."""

    rows: np.ndarray
    groups: np.ndarray
    has_intervals: bool = True

    @cached_property
    def size(self) -> float:
        """How many independent texts they are worth."""
        return accusations.effective_size(self.groups[self.rows])

    def count(self, is_flagged: np.ndarray) -> Count | None:
        total, count = len(self.rows), int(np.count_nonzero(is_flagged[self.rows]))
        if not total:
            return None
        if not self.has_intervals:
            return Count(count=count, of=total, low=None, high=None)
        return accusations.exact_count(count, total, self.size)


def rule_of(threshold: float, *, is_raw: bool, higher_is_machine: bool) -> str:
    """Say in words what a threshold flags."""
    if not is_raw:
        return f"a probability of {threshold!r} or more"
    return f"a score of {threshold!r} or {'more' if higher_is_machine else 'less'}"


def require_fitting_threshold(name: str, threshold: float, score_scale: ScoreScale) -> None:
    """Refuse a threshold that cannot be the probability that it would be taken for."""
    is_inside = {"probability": 0 <= threshold <= 1, "logit": 0 < threshold < 1, "raw": True}[score_scale.scale]
    if not is_inside:
        raise InputError(
            f"The threshold of {name} is a probability of machine text, such as 0.2 or 20%, so it cannot be "
            f"{threshold:g}."
        )


def innocent_share(flagged: Flagged | None, cheating_rate: float) -> InnocentShare | None:
    """Return the share of the accused who would be innocent. Its ends come from the ends of the two rates."""
    if not flagged or not (human := flagged["human"]) or not (machine := flagged["machine"]):
        return None

    def share(fpr: float | None, tpr: float | None) -> float | None:
        return None if fpr is None or tpr is None else accusations.innocent_share(fpr, tpr, cheating_rate)

    value = share(human["count"] / human["of"], machine["count"] / machine["of"])
    if value is None:
        return None
    low, high = share(human["low"], machine["high"]), share(human["high"], machine["low"])
    return InnocentShare(cheating_rate=cheating_rate, value=value, low=low, high=high)
