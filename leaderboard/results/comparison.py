"""Paired differences between runs on one release."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evaluator.errors import InputError
from evaluator.metrics.bootstrap import Estimate
from evaluator.metrics.delong import delong
from evaluator.metrics.names import HIDDEN_DECIMALS, METRICS, Metric
from evaluator.metrics.ranks import holm
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.results.models import Result, read_replicates
from leaderboard.submissions.models import Run, Runs

MIN_ENTRIES, MAX_ENTRIES = 2, 4


def chosen_runs(visible: Runs, ids: Sequence[Any]) -> list[Run]:
    wanted = list(dict.fromkeys(str(each)[:18] for each in ids if each))
    if not MIN_ENTRIES <= len(wanted) <= MAX_ENTRIES:
        raise InputError("Choose two to four entries to compare.")
    found = visible.select_related("submission", "release").in_bulk([pk for pk in wanted if pk.isdecimal()])
    if missing := [pk for pk in wanted if not pk.isdecimal() or int(pk) not in found]:
        raise InputError(f"There is no entry {missing[0]}.")
    if len({run.release_id for run in found.values()}) > 1:
        raise InputError("Entries compare within one release only, where they scored the same texts.")
    return [found[int(pk)] for pk in wanted]


def compare(runs: list[Run], by: Metric) -> list[dict[str, Any]]:
    """For each slice, the first run's figure and each other's difference from it. DeLong's test is for suites."""
    results = {
        (result.run_id, result.slice): result
        for result in Result.objects.filter(run__in=runs).defer("details", "curves")
    }
    rows, tests = [], []
    for key, part in catalogue_of(runs[0].release).items():
        if not all((run.pk, key) in results and results[run.pk, key].metrics[by.key] for run in runs):
            continue
        first, *others = (results[run.pk, key] for run in runs)
        cells = [_difference(first, other, by) for other in others]
        for other, cell in zip(others, cells, strict=True):
            if first.placements and other.placements:
                z, p = delong(
                    np.frombuffer(first.placements, "<f4"), np.frombuffer(other.placements, "<f4"), part["machine"]
                )
                tests.append((cell, z, p))
        rows.append(part | {"first": first.metrics[by.key], "others": cells})
    for (cell, z, p), adjusted in zip(tests, holm([p for *_, p in tests]), strict=True):
        cell["delong"] = {"z": round(z, 2), "p": round(p, HIDDEN_DECIMALS), "holm_p": round(adjusted, HIDDEN_DECIMALS)}
    return rows


def _difference(first: Result, other: Result, by: Metric) -> dict[str, Any]:
    def estimate(result: Result) -> Estimate:
        values = [(result.metrics[metric.key] or {"value": np.nan})["value"] for metric in METRICS]
        return Estimate(np.array(values), read_replicates(result.replicates))

    gap: Any = estimate(other).less(estimate(first)).summary(HIDDEN_DECIMALS)[by.key]
    clear = gap["low"] > 0 or gap["high"] < 0
    verdict = ("better" if (gap["low"] > 0) == by.higher_is_better else "worse") if clear else "unclear"
    return {"figure": other.metrics[by.key], "difference": gap, "verdict": verdict, "delong": None}
