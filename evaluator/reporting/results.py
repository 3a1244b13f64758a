"""The report on a user's own data, as JSON. Tables, figures and conclusions are made from this alone."""

from typing import NotRequired, TypedDict

from detectors.protocol import Scale
from evaluator.metrics.accusations import Count
from evaluator.metrics.bootstrap import Interval, Summary, Verdict
from evaluator.metrics.names import METRICS, Metric

# The false-positive rates at which the true-positive rate is given.
FPRS = (0.05, 0.01)
TPRS = tuple(
    Metric(
        f"tpr_at_{fpr * 100:g}_fpr",
        f"TPR@{fpr:.0%}",
        True,
        f"The share of machine texts caught by the best threshold that flags at most {fpr:.0%} of human texts.",
    )
    for fpr in FPRS
)
# What detectors can be ranked by, in the order of an estimate's columns.
RANKING_METRICS = (*METRICS, *TPRS)


class Flagged(TypedDict):
    """The texts of each class that are flagged at the `threshold`. A class with no texts is None."""

    threshold: float
    human: Count | None
    machine: Count | None


class Figures(TypedDict):
    """One detector on all the texts, or on a slice. Raw scores flag nothing unless they are given a threshold."""

    metrics: Summary
    tpr_at_fpr: dict[str, Interval | None]
    flagged: Flagged | None


class SliceFigures(Figures):
    """A slice's figures, with its `values` by column and its own texts of each class.

    Its machine texts are ranked `against` so many human ones.
    """

    values: dict[str, str]
    human: int
    machine: int
    against: int


class SafeThreshold(TypedDict):
    """The most lenient threshold that flags fewer than `max_fpr` of human texts, with 95% confidence.

    `flagged` is None if that takes `more_texts` than there are, or if too many have the highest possible score.
    """

    max_fpr: float
    more_texts: int
    flagged: Flagged | None


class InnocentShare(TypedDict):
    """The share of flagged texts that people wrote, if `cheating_rate` of all texts are a machine's."""

    cheating_rate: float
    value: float
    low: float | None
    high: float | None


class DetectorResult(Figures):
    """Everything about one detector. `rule` says in words what it flags. `roc` is [FPR, TPR] on a fixed grid.

    On texts that are mostly outside its languages, `no_verdict` takes the place of any conclusion.
    """

    name: str
    rank: int | None
    rank_range: list[int] | None
    scale: Scale
    higher_is_machine: bool
    rule: str | None
    no_verdict: str | None
    safe_threshold: SafeThreshold | None
    innocent_share: InnocentShare | None
    flagged_human_ids: list[str]
    roc: list[list[float]]
    slices: dict[str, SliceFigures]
    # How it was run, if it was run here: the other keys of `evaluate`.
    run: NotRequired[dict[str, object]]


class Difference(TypedDict):
    """The figures of the `first` detector less those of the `second`. The verdict is on the metric that ranks."""

    first: str
    second: str
    metrics: Summary
    tpr_at_fpr: dict[str, Interval | None]
    verdict: Verdict


class Comparison(TypedDict):
    """Detectors in order of rank by `metric`, on the `texts` that all of them scored. Others were `left_out`."""

    texts: int
    human: int
    machine: int
    groups: int
    left_out: int
    metric: str
    by: list[list[str]]
    detectors: list[DetectorResult]
    differences: list[Difference]
    warnings: list[str]


def metric_named(key: str) -> Metric:
    return next(metric for metric in RANKING_METRICS if metric.key == key)


def figure_of(figures: Figures | Difference, metric: Metric) -> Interval | None:
    """Return one of the `RANKING_METRICS` from a set of figures."""
    if metric in TPRS:
        return figures["tpr_at_fpr"][str(FPRS[TPRS.index(metric)])]
    return figures["metrics"][metric.key]
