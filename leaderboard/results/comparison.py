"""Paired differences between runs on one release."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaluator.errors import InputError
from evaluator.metrics.bootstrap import Estimate, Interval, Summary, Verdict, verdict
from evaluator.metrics.delong import delong
from evaluator.metrics.names import HIDDEN_DECIMALS, METRICS, Metric
from evaluator.metrics.ranks import holm
from leaderboard.releases.catalogue import SliceInfo, catalogue_of
from leaderboard.releases.models import Release
from leaderboard.results.models import Result, read_placements, read_replicates
from leaderboard.submissions.models import Run, Runs

MIN_ENTRIES, MAX_ENTRIES = 2, 4


@dataclass
class Difference:
    """One run's `figure` on a slice, and its `difference` from the first run's.

    `delong` holds the `z`, `p` and `holm_p` of DeLong's test, which is made on whole suites only.
    """

    figure: Interval
    difference: Interval
    verdict: Verdict
    delong: dict[str, float] | None = None


@dataclass(frozen=True)
class ComparedSlice(SliceInfo):
    """A slice with the first run's figure on it, and each other run's difference from that."""

    first: Interval
    others: list[Difference]


def chosen_runs(visible: Runs, ids: Sequence[int | str]) -> list[Run]:
    """Return the runs with these ids in the order given, or raise InputError if they cannot be compared."""
    wanted = list(dict.fromkeys(str(each)[:18] for each in ids if each))
    if not MIN_ENTRIES <= len(wanted) <= MAX_ENTRIES:
        raise InputError("Choose two to four entries to compare.")
    runs = visible.select_related("submission", "release").in_bulk([pk for pk in wanted if pk.isdecimal()])
    if missing := [pk for pk in wanted if not pk.isdecimal() or int(pk) not in runs]:
        raise InputError(f"There is no entry {missing[0]}.")
    if len({run.release_id for run in runs.values()}) > 1:
        raise InputError("Entries compare within one release only, where they scored the same texts.")
    return [runs[int(pk)] for pk in wanted]


def default_metric(release: Release) -> str:
    """Return the key of the metric that entries are compared in, unless another is asked for."""
    return "brier" if release.manifest.is_human_only else "auroc"


def compare(runs: list[Run], by: Metric) -> list[ComparedSlice]:
    """Compare each run with the first, on every slice where the metric is defined for them all."""
    stored = Result.objects.filter(run__in=runs).defer("details", "curves")
    results = {(result.run_id, result.slice): result for result in stored}
    rows, tests = [], []
    for key, info in catalogue_of(runs[0].release).items():
        if not all((run.pk, key) in results and results[run.pk, key].metrics[by.key] for run in runs):
            continue
        first, *others = (results[run.pk, key] for run in runs)
        differences = [_difference(first, other, by) for other in others]
        for other, difference in zip(others, differences, strict=True):
            if first.placements and other.placements:
                z, p = delong(read_placements(first.placements), read_placements(other.placements), info.machine)
                tests.append((difference, z, p))
        rows.append(ComparedSlice(**vars(info), first=first.metrics[by.key], others=differences))
    adjusted = holm([p for *_, p in tests])
    for (difference, z, p), holm_p in zip(tests, adjusted, strict=True):
        difference.delong = {"z": round(z, 2), "p": round(p, HIDDEN_DECIMALS), "holm_p": round(holm_p, HIDDEN_DECIMALS)}
    return rows


def _difference(first: Result, other: Result, by: Metric) -> Difference:
    """Subtract one result from another, resample by resample."""
    gap = _estimate(other).minus(_estimate(first)).summary(HIDDEN_DECIMALS)[by.key]
    assert gap is not None
    return Difference(other.metrics[by.key], gap, verdict(gap, higher_is_better=by.higher_is_better))


def _estimate(result: Result) -> Estimate:
    return stored_estimate(result.metrics, result.replicates)


def stored_estimate(metrics: Summary, replicates: bytes | memoryview) -> Estimate:
    """Read stored figures back as an estimate, with NaN for a metric that is undefined."""
    figures = [metrics[metric.key] for metric in METRICS]
    values = [figure["value"] if figure else np.nan for figure in figures]
    return Estimate(np.array(values), read_replicates(replicates))
