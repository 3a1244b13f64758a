"""Everything that is published of a run, computed once from its scores."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from evaluator.metrics.bootstrap import RESAMPLES, Estimate, number_groups
from evaluator.metrics.delong import placements
from evaluator.metrics.names import CALIBRATION_METRICS, HIDDEN_DECIMALS, OVERALL, THRESHOLDS
from evaluator.metrics.operating import Weighted
from evaluator.metrics.reading import Reading
from evaluator.metrics.shapes import shapes
from evaluator.metrics.suites import measure_suites
from evaluator.releases.folder import Release, Split
from evaluator.releases.slices import NON_NATIVE, Slice


class SliceReport(NamedTuple):
    """`curves` are drawn for suites and overall, and `placements` kept for suites. The latter are private."""

    estimate: Estimate
    details: dict[str, Any]
    curves: dict[str, Any]
    placements: np.ndarray | None


def report(
    release: Release,
    split: Split,
    scores: np.ndarray,
    reading: Reading,
    threshold: float | None,
    dev_scores: Mapping[str, float],
    resamples: int = RESAMPLES,
) -> dict[str, SliceReport]:
    """By slice key. Apart from the five metrics, overall figures pool the ranked suites, each weighing the same.

    Submitters choose their scores, so each figure from `split` tells them something of its labels. Curves and
    calibration would tell them much, and come from `dev_scores`.
    """
    rows_of = release.rows_by_slice(split)
    weighted = _weigher(release, split, scores, reading)
    on_dev = _on_dev(release, dev_scores, reading)
    estimates, found = measure_suites(release, split, scores, reading, resamples), {}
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
            shapes(dev) if dev else {},
            placements(texts.machine, texts.scores) if compared else None,
        )
    _add_worst_cases({part: each.details for part, each in found.items()}, release)
    return {part.key: each for part, each in found.items()}


def exposure_gap(suites: list[dict[str, Any]], estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    """Mean AUROC on the ranked suites that are public on both sides, on those with fresh text, and the difference."""
    found: dict[str, Any] = {}
    means = []
    for name, fresh in (("public", False), ("fresh", True)):
        chosen = [s["name"] for s in suites if s["ranked"] and ("fresh" in s["exposure"].values()) == fresh]
        if chosen:
            means.append(Estimate.mean([estimates[suite] for suite in chosen]))
            found[name] = {"suites": chosen, "auroc": means[-1].summary(HIDDEN_DECIMALS)["auroc"]}
    if len(means) == 2:
        found["gap"] = means[0].less(means[1]).summary(HIDDEN_DECIMALS)["auroc"]
    return found


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    return round(float(value), HIDDEN_DECIMALS) + 0.0 if isinstance(value, float) else value


def _weigher(release: Release, split: Split, scores: np.ndarray, reading: Reading) -> Callable[..., Weighted]:
    """Return a function that pools slices of the split, with each slice and each class weighing the same."""
    oriented, probabilities = reading.oriented(scores), reading.probabilities(scores)
    assert probabilities is not None
    groups, rows_of = number_groups(split.groups)[0], release.rows_by_slice(split)

    def weighted(*parts: Slice) -> Weighted:
        rows = np.concatenate([rows_of[part] for part in parts])
        sizes = [np.bincount(labels := split.labels[rows_of[part]])[labels] for part in parts]
        weights = 1 / (np.concatenate(sizes) * len(parts))
        return Weighted(split.labels[rows], oriented[rows], probabilities[rows], weights, groups[rows])

    return weighted


def _on_dev(release: Release, score_of: Mapping[str, float], reading: Reading) -> dict[Slice, Weighted]:
    """The dev texts of each suite that was scored there, and of all those together."""
    if not score_of:
        return {}
    dev = release.split("dev")
    weighted = _weigher(release, dev, np.array([score_of.get(text, 0.0) for text in dev.texts]), reading)
    suites = [Slice(name) for name in release.checked_suites if Slice(name) in release.rows_by_slice(dev)]
    return {Slice(OVERALL): weighted(*suites)} | {suite: weighted(suite) for suite in suites}


def _add_worst_cases(details: dict[Slice, dict[str, Any]], release: Release) -> None:
    """Overall and for each suite: where most humans are flagged, where fewest machines are caught, and non-natives."""
    non_native = [part for part in details if (part.facet, part.value.lower()) == ("domain", NON_NATIVE)]
    references = {Slice(suite["name"], "attack", suite["reference"]) for suite in release.suites}
    for whole in (part for part in details if not part.facet):
        within = [
            p for p in details if p.suite != OVERALL and whole.suite in (p.suite, OVERALL) and p not in references
        ]
        # Slices by generator or attack repeat their suite's human texts. Diagnostic suites can defeat anything.
        humans = [part for part in within if part.facet not in ("generator", "attack")]
        machines = [part for part in within if part.suite in (whole.suite, *release.ranked_suites)]
        for at in (at for at in THRESHOLDS if details[whole][at]):

            def extreme(parts: list[Slice], name: str, pick: Any, at: str = at) -> dict[str, Any] | None:
                known = [details[part][at][name] | {"slice": part.key} for part in parts if details[part][at][name]]
                return pick(known, key=lambda figure: figure["value"], default=None)

            details[whole][at] |= {
                "most_flagged": extreme(humans, "flagged", max),
                "least_caught": extreme(machines, "caught", min),
                "non_native": extreme(non_native, "flagged", max),
            }
