"""A release's entries in order."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

from evaluator.metrics.names import METRICS, OVERALL, Metric
from evaluator.metrics.ranks import ranks
from leaderboard.cache_version import CacheVersion
from leaderboard.releases.models import Release
from leaderboard.results.models import Result
from leaderboard.results.ranges import ranges_of
from leaderboard.results.refusals import failed_tests_of
from leaderboard.results.roster import Entry, roster
from leaderboard.submissions.models import Run


class Standing(NamedTuple):
    """A run that is not `listed`, such as a private one or an earlier version, gets the rank that it would have.

    One with `refusals` has failed those tests of integrity, and has no rank.
    """

    rank: int | None
    rank_range: list[int] | None
    of: int
    listed: bool
    metrics: dict[str, Any]
    refusals: list[str]


def board(release: Release, key: str = OVERALL, by: Metric = METRICS[0], *, every_version: bool = False) -> list[Entry]:
    """Overall, each entry also gets its rank by the same metric on the release that this one replaced."""
    previous = release.previous_id if key == OVERALL else None
    return _board(release.pk, previous, key, by, every_version, CacheVersion.current())


def unranked(release: Release, *, every_version: bool = False) -> list[Entry]:
    """The entries that would be on the board, but for a test of integrity."""
    return [entry for entry in roster(release.pk, every_version, CacheVersion.current()).values() if entry.refusals]


def with_details(entries: list[Entry], key: str) -> list[Entry]:
    found = dict(Result.objects.filter(run__in=[e.id for e in entries], slice=key).values_list("run_id", "details"))
    return [entry._replace(details=found[entry.id]) for entry in entries]


def standing_of(run: Run) -> Standing:
    entries = board(run.release)
    if own := next((entry for entry in entries if entry.id == run.pk), None):
        return Standing(own.rank, own.rank_range, len(entries), True, own.metrics, [])
    metrics = run.results.values_list("metrics", flat=True).get(slice=OVERALL)
    if not run.overruled_because and (refusals := failed_tests_of(run)):
        return Standing(None, None, len(entries), False, metrics, refusals)
    rank, *_ = ranks([_value(m, METRICS[0]) for m in (metrics, *(e.metrics for e in entries))], higher_is_better=True)
    return Standing(rank, None, len(entries) + 1, False, metrics, [])


@lru_cache(maxsize=8)
def _board(
    release: int, previous: int | None, key: str, by: Metric, every_version: bool, cache_version: str
) -> list[Entry]:
    """The same few queries, however many entries there are. Of tied entries, the earlier comes first."""
    listed = roster(release, every_version, cache_version)
    stored = Result.objects.filter(run__release=release, slice=key).order_by("run_id").values_list("run_id", "metrics")
    figures = {run: metrics for run, metrics in stored if run in listed and not listed[run].refusals}
    places = ranks([_value(metrics, by) for metrics in figures.values()], higher_is_better=by.higher_is_better)
    ranges = ranges_of(release, key, every_version, figures)[by.key]
    before = (
        {e.submission: e.rank for e in _board(previous, None, key, by, every_version, cache_version)}
        if previous
        else {}
    )
    entries = [
        listed[run]._replace(
            metrics=metrics, rank=rank, rank_range=span, previous_rank=before.get(listed[run].submission)
        )
        for (run, metrics), rank, span in zip(figures.items(), places, ranges, strict=True)
    ]
    return sorted(entries, key=lambda entry: (entry.rank or math.inf, entry.id))


def _value(metrics: dict[str, Any], by: Metric) -> float | None:
    return (metrics[by.key] or {}).get("value")
