"""Everything that is published of a run, computed once from its scores."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from evaluator.data.dataset import Dataset, Slice
from evaluator.data.facets import MACHINE_FACETS, NON_NATIVE
from evaluator.metrics.bootstrap import RESAMPLES, Estimate, number_groups
from evaluator.metrics.names import CALIBRATION_METRICS, HIDDEN_DECIMALS, OVERALL
from evaluator.metrics.operating import Details, Rate, WeightedScores
from evaluator.metrics.roc import Roc
from evaluator.metrics.scale import ScoreScale
from evaluator.release.folder import Release
from evaluator.reporting.curves import Curves, curves_of
from evaluator.reporting.estimates import measure_suites


class SliceReport(NamedTuple):
    """One slice's figures. Suites and overall have `curves`; suites have DeLong `placements`, which are private."""

    estimate: Estimate
    details: Details
    curves: Curves
    placements: np.ndarray | None


# A run's figures by slice key, with the overall ones first.
Report = dict[str, SliceReport]


def report(
    release: Release,
    dataset: Dataset,
    scores: np.ndarray,
    score_scale: ScoreScale,
    threshold: float | None,
    dev_scores: Mapping[str, float],
    resamples: int = RESAMPLES,
) -> Report:
    """Compute the figures of every slice, by its key.

    Apart from the five metrics, overall figures pool the ranked suites, each weighing the same.

    Submitters choose their scores, so each figure from the dataset tells them something of its labels. Curves and
    calibration would tell them much, and come from `dev_scores`.
    """
    rows_of = release.rows_by_slice(dataset)
    pool = _pooler(release, dataset, scores, score_scale)
    on_dev = _dev_scores_by_suite(release, dev_scores, score_scale)
    estimates = measure_suites(release, dataset, scores, score_scale, resamples)
    reports = {}
    for slice_ in (Slice(OVERALL), *rows_of):
        texts = pool(*map(Slice, release.ranked_suites)) if slice_.suite == OVERALL else pool(slice_)
        details = texts.details(threshold)
        dev = on_dev.get(slice_)
        if details["secondary"]:
            details["secondary"] |= dev.calibration_metrics() if dev else dict.fromkeys(CALIBRATION_METRICS)
        is_diagnostic = slice_.facet == "attack" and slice_.suite not in release.ranked_suites
        details["machine_mean"] = texts.mean(texts.probabilities, texts.machine) if is_diagnostic else None
        has_placements = slice_ in rows_of and not slice_.facet and texts.machine.any()
        reports[slice_] = SliceReport(
            estimate=estimates[slice_.key],
            details=rounded(details),
            curves=curves_of(dev) if dev else {},
            placements=Roc(texts.machine, texts.scores).placements() if has_placements else None,
        )
    _add_worst_cases({slice_: slice_report.details for slice_, slice_report in reports.items()}, release)
    return {slice_.key: slice_report for slice_, slice_report in reports.items()}


def rounded(value: Any) -> Any:
    """Round a float, or the floats in nested dictionaries, to the decimals that hidden figures may have."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    return round(float(value), HIDDEN_DECIMALS) + 0.0 if isinstance(value, float) else value


def _pooler(
    release: Release, dataset: Dataset, scores: np.ndarray, score_scale: ScoreScale
) -> Callable[..., WeightedScores]:
    """Return a function that pools slices of the dataset, with each slice and each class weighing the same."""
    oriented = score_scale.oriented(scores)
    probabilities = score_scale.probabilities(scores)
    assert probabilities is not None
    groups, _ = number_groups(dataset.groups)
    rows_of = release.rows_by_slice(dataset)

    def pool(*slices: Slice) -> WeightedScores:
        rows = np.concatenate([rows_of[slice_] for slice_ in slices])
        labels_by_slice = [dataset.labels[rows_of[slice_]] for slice_ in slices]
        class_sizes = [np.bincount(labels)[labels] for labels in labels_by_slice]
        weights = 1 / (np.concatenate(class_sizes) * len(slices))
        return WeightedScores(dataset.labels[rows], oriented[rows], probabilities[rows], weights, groups[rows])

    return pool


def _dev_scores_by_suite(
    release: Release, score_of: Mapping[str, float], score_scale: ScoreScale
) -> dict[Slice, WeightedScores]:
    """Return the scored dev texts of each checked suite, and of all those together."""
    if not score_of:
        return {}
    dev = release.split("dev")
    pool = _pooler(release, dev, np.array([score_of.get(text, 0.0) for text in dev.texts]), score_scale)
    suites = [Slice(name) for name in release.checked_suites if Slice(name) in release.rows_by_slice(dev)]
    return {Slice(OVERALL): pool(*suites)} | {suite: pool(suite) for suite in suites}


def _add_worst_cases(details: dict[Slice, Details], release: Release) -> None:
    """Add the worst slices to each suite, and to the overall figures.

    They are where the most human texts are flagged, where the fewest machine texts are caught, and non-native writers.
    """
    non_native = [slice_ for slice_ in details if (slice_.facet, slice_.value.lower()) == ("domain", NON_NATIVE)]
    references = {Slice(suite.name, "attack", suite.reference) for suite in release.suites}
    reported = [slice_ for slice_ in details if slice_.suite != OVERALL and slice_ not in references]
    for suite_slice in (slice_ for slice_ in details if not slice_.facet):
        within = [slice_ for slice_ in reported if suite_slice.suite in (slice_.suite, OVERALL)]
        # Slices by generator or attack repeat their suite's human texts. Diagnostic suites can defeat anything.
        humans = [slice_ for slice_ in within if slice_.facet not in MACHINE_FACETS]
        machines = [slice_ for slice_ in within if slice_.suite in (suite_slice.suite, *release.ranked_suites)]
        for threshold in ("dev", "half"):
            rates = {slice_: at_threshold for slice_, each in details.items() if (at_threshold := each[threshold])}
            if suite_slice in rates:
                flagged = {slice_: rate["flagged"] for slice_, rate in rates.items()}
                caught = {slice_: rate["caught"] for slice_, rate in rates.items()}
                rates[suite_slice]["most_flagged"] = _extreme(max, flagged, among=humans)
                rates[suite_slice]["least_caught"] = _extreme(min, caught, among=machines)
                rates[suite_slice]["non_native"] = _extreme(max, flagged, among=non_native)


def _extreme(pick: Callable[..., Any], rates: dict[Slice, Rate | None], among: list[Slice]) -> Rate | None:
    """Return the rate that `pick` chooses, with the key of its slice."""
    known = [rate | {"slice": slice_.key} for slice_ in among if (rate := rates[slice_])]
    return pick(known, key=lambda rate: rate["value"], default=None)
