"""Comparing detectors on a user's own data, where every text weighs the same."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from evaluator.data.dataset import Dataset
from evaluator.errors import InputError
from evaluator.metrics.binned import BinnedCurve, resample
from evaluator.metrics.bootstrap import Estimate, Interval, Summary, intervals, number_groups, verdict
from evaluator.metrics.curve import Curve
from evaluator.metrics.names import METRICS
from evaluator.metrics.ranks import rank_ranges, ranks
from evaluator.metrics.roc import Roc
from evaluator.reporting import cautions
from evaluator.reporting.breakdown import Breakdown, Cell, cells_of, default_breakdowns, whole
from evaluator.reporting.flagging import DetectorScores, Flagger, Texts, innocent_share
from evaluator.reporting.results import (
    FPRS,
    RANKING_METRICS,
    Comparison,
    DetectorResult,
    Difference,
    Figures,
    SliceFigures,
)

# The curves that are resampled together hold at most so many texts, and are at most so many. That bounds the memory.
TEXTS_PER_PASS, CURVES_PER_PASS = 60_000_000, 3000
ROC_GRID = np.unique(np.r_[np.geomspace(1e-4, 1, 41), np.linspace(0.05, 1, 20)].round(6))


@dataclass(frozen=True)
class ReportOptions:
    """What to report. With no breakdowns in `by`, the facets that the data has are broken down."""

    by: Sequence[Breakdown] = ()
    metric: str = "auroc"
    max_fpr: float = 0.01
    cheating_rate: float = 0.1
    has_intervals: bool = True

    def __post_init__(self) -> None:
        keys = [metric.key for metric in RANKING_METRICS]
        if self.metric not in keys:
            raise InputError(f"The metric must be one of {', '.join(keys)}, not {self.metric!r:.40}.")
        for name, rate in (("rate of false accusations", self.max_fpr), ("rate of cheating", self.cheating_rate)):
            if not 0 < rate < 1:
                raise InputError(f"The {name} must be between 0 and 1, such as 0.05 or 5%, not {rate:g}.")

    @property
    def columns(self) -> list[str]:
        return [column for breakdown in self.by for column in breakdown]

    def require_columns(self, dataset: Dataset) -> None:
        """Refuse breakdowns that cannot be made, before any detector is run."""
        cells_of(dataset, self.by)


def compare(dataset: Dataset, detectors: Sequence[DetectorScores], options: ReportOptions) -> Comparison:
    """Report on the detectors, using only the texts that all of them scored."""
    given = len(dataset)
    dataset, detectors, warnings = _on_shared_texts(dataset, detectors)
    breakdowns = options.by or default_breakdowns(dataset)
    everything = whole(dataset)
    cells = [everything, *cells_of(dataset, breakdowns)]
    groups, group_count = number_groups(dataset.groups)
    measurer = _Measurer(dataset.labels, groups, group_count, detectors, has_intervals=options.has_intervals)
    flaggers = list(map(Flagger, detectors))
    results: list[DetectorResult] = []
    overall: list[Estimate] = []
    for cell, estimates in zip(cells, measurer.estimates(cells), strict=True):
        human, machine = (Texts(rows, groups, options.has_intervals) for rows in (cell.human, cell.machine))
        for index, (estimate, flagger) in enumerate(zip(estimates, flaggers, strict=True)):
            metrics, tpr_at_fpr = _summaries(estimate)
            figures = Figures(metrics=metrics, tpr_at_fpr=tpr_at_fpr, flagged=flagger.flagged(human, machine))
            if cell is everything:
                overall.append(estimate)
                results.append(_result(dataset, detectors[index], flagger, figures, human, machine, options))
            else:
                results[index]["slices"][cell.key] = _slice_figures(cell, figures)
    order = _rank(results, overall, options.metric)
    comparison = Comparison(
        texts=len(dataset),
        human=len(everything.human),
        machine=len(everything.machine),
        groups=group_count,
        left_out=given - len(dataset),
        metric=options.metric,
        by=list(map(list, breakdowns)),
        detectors=[results[index] for index in order],
        differences=list(_differences([(results[index], overall[index]) for index in order], options.metric)),
        warnings=[*dataset.warnings, *warnings],
    )
    comparison["warnings"] += cautions.about(comparison)
    return comparison


class _Measurer:
    """Estimates every detector on each cell, with the same draws throughout."""

    def __init__(
        self,
        labels: np.ndarray,
        groups: np.ndarray,
        group_count: int,
        detectors: Sequence[DetectorScores],
        *,
        has_intervals: bool,
    ) -> None:
        self.labels, self.groups, self.group_count = labels, groups.astype(np.int32), group_count
        self.detectors, self.has_intervals = detectors, has_intervals
        self.ones = np.ones(len(labels), dtype=np.float32)
        self._human_groups: dict[int, int] = {}

    def estimates(self, cells: Sequence[Cell]) -> Iterator[list[Estimate]]:
        """Yield each cell's estimates, one for each detector."""
        waiting: list[Cell] = []
        texts = 0
        for cell in cells:
            waiting.append(cell)
            texts += (len(cell.machine) + len(cell.reference)) * (len(self.detectors) + 1)
            if cell is cells[-1] or texts > TEXTS_PER_PASS or len(waiting) * len(self.detectors) > CURVES_PER_PASS:
                yield from self._estimate_together(waiting)
                waiting, texts = [], 0

    def _estimate_together(self, cells: list[Cell]) -> Iterator[list[Estimate]]:
        values, curves = [], []
        for cell in cells:
            rows = np.concatenate([cell.reference, cell.machine])
            if self.has_intervals:  # the product with the draws then reads them in order
                rows = rows[np.argsort(self.groups[rows], kind="stable")]
                groups = self.groups[rows]
            labels = self.labels[rows]
            is_unfounded = self._unfounded(cell)
            for detector in self.detectors:
                probabilities = None if detector.probabilities is None else detector.probabilities[rows]
                texts = labels, detector.oriented[rows], probabilities
                exact = Curve(*texts, None, balanced=False).metrics(None, FPRS)[0]
                exact[is_unfounded] = np.nan
                values.append(exact)
                if self.has_intervals:
                    curves.append(BinnedCurve(*texts, groups, self.ones[: len(rows)], self.group_count, FPRS))
        if self.has_intervals:
            resampled = zip(values, curves, resample(curves, self.group_count), strict=True)
            estimates = [Estimate(exact, _moved(each, exact - curve.values())) for exact, curve, each in resampled]
        else:
            estimates = [Estimate(exact, np.empty((0, len(exact)))) for exact in values]
        for start in range(0, len(estimates), len(self.detectors)):
            yield estimates[start : start + len(self.detectors)]

    def _unfounded(self, cell: Cell) -> np.ndarray:
        """Mark each TPR whose rate is below one in the cell's human groups, for which no threshold can be found."""
        if id(cell.reference) not in self._human_groups:  # many cells share one reference
            self._human_groups[id(cell.reference)] = len(np.unique(self.groups[cell.reference]))
        human_groups = self._human_groups[id(cell.reference)]
        return np.array([*[False] * len(METRICS), *(human_groups * fpr < 1 for fpr in FPRS)])


def _moved(replicates: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Centre the replicates of binned scores on the exact values."""
    return np.clip(replicates + offset, 0, 1)


def _on_shared_texts(
    dataset: Dataset, detectors: Sequence[DetectorScores]
) -> tuple[Dataset, Sequence[DetectorScores], list[str]]:
    """Leave out the texts that any detector has no score for, and say so."""
    rows = np.flatnonzero(~np.isnan(np.stack([detector.scores for detector in detectors])).any(axis=0))
    if len(rows) == len(dataset):
        return dataset, detectors, []
    if not len(rows):
        raise InputError("No text has a score from every detector, so they cannot be compared.")
    scored_by = "that every detector scored" if len(detectors) > 1 else "that have a score"
    warning = f"The figures are for the {len(rows):,} of {len(dataset):,} texts {scored_by}."
    return dataset.take(rows), [replace(detector, scores=detector.scores[rows]) for detector in detectors], [warning]


def _summaries(estimate: Estimate) -> tuple[Summary, dict[str, Interval | None]]:
    """Return the five metrics by their keys, and the TPRs by their FPRs."""
    figures = intervals(*estimate)
    metrics = {metric.key: figure for metric, figure in zip(METRICS, figures, strict=False)}
    return metrics, dict(zip(map(str, FPRS), figures[len(METRICS) :], strict=True))


def _slice_figures(cell: Cell, figures: Figures) -> SliceFigures:
    return SliceFigures(
        values=dict(zip(cell.columns, cell.values, strict=True)),
        human=len(cell.human),
        machine=len(cell.machine),
        against=len(cell.reference) if len(cell.machine) else 0,
        **figures,
    )


def _result(
    dataset: Dataset,
    detector: DetectorScores,
    flagger: Flagger,
    figures: Figures,
    human: Texts,
    machine: Texts,
    options: ReportOptions,
) -> DetectorResult:
    """Return a detector's figures on all the texts, as yet without its rank or slices."""
    result = DetectorResult(
        name=detector.name,
        rank=None,
        rank_range=None,
        scale=detector.score_scale.scale,
        higher_is_machine=detector.score_scale.higher_is_machine,
        **figures,
        rule=flagger.rule,
        no_verdict=detector.no_verdict,
        safe_threshold=None if detector.no_verdict else flagger.safe_threshold(human, machine, options.max_fpr),
        innocent_share=None if detector.no_verdict else innocent_share(figures["flagged"], options.cheating_rate),
        flagged_human_ids=[dataset.ids[row] for row in flagger.flagged_rows(human.rows)],
        roc=_roc_points(dataset.labels, detector.oriented) if len(human.rows) and len(machine.rows) else [],
        slices={},
    )
    if detector.run is not None:
        result["run"] = detector.run
    return result


def _roc_points(labels: np.ndarray, scores: np.ndarray) -> list[list[float]]:
    """Return the highest TPR within each FPR of the grid that there are enough human texts for."""
    class_sizes = np.bincount(labels)
    fpr, tpr = Roc(labels, scores).points(1 / class_sizes[labels])
    limits = ROC_GRID[class_sizes[0] * ROC_GRID >= 1]
    return np.column_stack([limits, tpr[fpr.searchsorted(limits + 1e-9, "right") - 1].round(4)]).tolist()


def _column_of(key: str) -> int:
    return [metric.key for metric in RANKING_METRICS].index(key)


def _rank(results: list[DetectorResult], estimates: list[Estimate], key: str) -> list[int]:
    """Give each result its rank and range, and return their order. One that lacks the metric has no rank."""
    column = _column_of(key)
    sign = 1 if RANKING_METRICS[column].higher_is_better else -1
    ranked = [index for index, estimate in enumerate(estimates) if not np.isnan(estimate.values[column])]
    values = np.array([sign * estimates[index].values[column] for index in ranked])
    for index, rank in zip(ranked, ranks(values.round(12).tolist(), higher_is_better=True), strict=True):
        results[index]["rank"] = rank
    if ranked and len(estimates[0].replicates):
        replicates = np.array([sign * estimates[index].replicates[:, column] for index in ranked])
        for index, rank_range in zip(ranked, rank_ranges(values, replicates).tolist(), strict=True):
            results[index]["rank_range"] = rank_range
    return sorted(range(len(results)), key=lambda index: results[index]["rank"] or len(results) + 1)


def _differences(in_order: list[tuple[DetectorResult, Estimate]], key: str) -> Iterator[Difference]:
    """Subtract each ranked detector from every one above it, resample by resample."""
    column = _column_of(key)
    for (first, of_first), (second, of_second) in combinations(in_order, 2):
        metrics, tpr_at_fpr = _summaries(of_first.minus(of_second))
        if gap := [*metrics.values(), *tpr_at_fpr.values()][column]:
            yield Difference(
                first=first["name"],
                second=second["name"],
                metrics=metrics,
                tpr_at_fpr=tpr_at_fpr,
                verdict=verdict(gap, higher_is_better=RANKING_METRICS[column].higher_is_better),
            )
