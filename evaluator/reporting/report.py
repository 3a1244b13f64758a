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
    """`curves` are drawn for suites and overall, and `placements` kept for suites. The latter are private."""

    estimate: Estimate
    details: Details
    curves: Curves
    placements: np.ndarray | None


# A run's figures by slice key, with the overall ones first.
Report = dict[str, SliceReport]


def report(
    release: Release,
    split: Dataset,
    scores: np.ndarray,
    score_scale: ScoreScale,
    threshold: float | None,
    dev_scores: Mapping[str, float],
    resamples: int = RESAMPLES,
) -> Report:
    """By slice key. Apart from the five metrics, overall figures pool the ranked suites, each weighing the same.

    Submitters choose their scores, so each figure from `split` tells them something of its labels. Curves and
    calibration would tell them much, and come from `dev_scores`.
    """
    rows_of = release.rows_by_slice(split)
    weighted = _weigher(release, split, scores, score_scale)
    on_dev = _on_dev(release, dev_scores, score_scale)
    estimates, found = measure_suites(release, split, scores, score_scale, resamples), {}
    for part in (Slice(OVERALL), *rows_of):
        texts = weighted(*map(Slice, release.ranked_suites)) if part.suite == OVERALL else weighted(part)
        details, dev = texts.details(threshold), on_dev.get(part)
        if details["secondary"]:
            details["secondary"] |= dev.calibration_metrics() if dev else dict.fromkeys(CALIBRATION_METRICS)
        is_diagnostic = part.facet == "attack" and part.suite not in release.ranked_suites
        details["machine_mean"] = texts.mean(texts.probabilities, texts.machine) if is_diagnostic else None
        compared = part in rows_of and not part.facet and texts.machine.any()
        found[part] = SliceReport(
            estimates[part.key],
            rounded(details),
            curves_of(dev) if dev else {},
            Roc(texts.machine, texts.scores).placements() if compared else None,
        )
    _add_worst_cases({part: each.details for part, each in found.items()}, release)
    return {part.key: each for part, each in found.items()}


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    return round(float(value), HIDDEN_DECIMALS) + 0.0 if isinstance(value, float) else value


def _weigher(
    release: Release, split: Dataset, scores: np.ndarray, score_scale: ScoreScale
) -> Callable[..., WeightedScores]:
    """Return a function that pools slices of the split, with each slice and each class weighing the same."""
    oriented, probabilities = score_scale.oriented(scores), score_scale.probabilities(scores)
    assert probabilities is not None
    groups, rows_of = number_groups(split.groups)[0], release.rows_by_slice(split)

    def weighted(*parts: Slice) -> WeightedScores:
        rows = np.concatenate([rows_of[part] for part in parts])
        sizes = [np.bincount(labels := split.labels[rows_of[part]])[labels] for part in parts]
        weights = 1 / (np.concatenate(sizes) * len(parts))
        return WeightedScores(split.labels[rows], oriented[rows], probabilities[rows], weights, groups[rows])

    return weighted


def _on_dev(release: Release, score_of: Mapping[str, float], score_scale: ScoreScale) -> dict[Slice, WeightedScores]:
    """The dev texts of each suite that was scored there, and of all those together."""
    if not score_of:
        return {}
    dev = release.split("dev")
    weighted = _weigher(release, dev, np.array([score_of.get(text, 0.0) for text in dev.texts]), score_scale)
    suites = [Slice(name) for name in release.checked_suites if Slice(name) in release.rows_by_slice(dev)]
    return {Slice(OVERALL): weighted(*suites)} | {suite: weighted(suite) for suite in suites}


def _add_worst_cases(details: dict[Slice, Details], release: Release) -> None:
    """Add to each suite, and overall: where most humans are flagged, where fewest machines are caught, non-natives."""
    non_native = [part for part in details if (part.facet, part.value.lower()) == ("domain", NON_NATIVE)]
    references = {Slice(suite.name, "attack", suite.reference) for suite in release.suites}
    reported = [part for part in details if part.suite != OVERALL and part not in references]
    for whole in (part for part in details if not part.facet):
        within = [part for part in reported if whole.suite in (part.suite, OVERALL)]
        # Slices by generator or attack repeat their suite's human texts. Diagnostic suites can defeat anything.
        humans = [part for part in within if part.facet not in MACHINE_FACETS]
        machines = [part for part in within if part.suite in (whole.suite, *release.ranked_suites)]
        for threshold in ("dev", "half"):
            rates = {part: at for part, each in details.items() if (at := each[threshold])}
            if whole in rates:
                rates[whole]["most_flagged"] = _extreme(max, {part: rates[part]["flagged"] for part in humans})
                rates[whole]["least_caught"] = _extreme(min, {part: rates[part]["caught"] for part in machines})
                rates[whole]["non_native"] = _extreme(max, {part: rates[part]["flagged"] for part in non_native})


def _extreme(pick: Callable[..., Any], rates: dict[Slice, Rate | None]) -> Rate | None:
    """Return the rate that `pick` chooses, with the key of its slice."""
    known = [rate | {"slice": part.key} for part, rate in rates.items() if rate]
    return pick(known, key=lambda rate: rate["value"], default=None)
