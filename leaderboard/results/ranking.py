"""A release's entries in order."""

import math
from functools import lru_cache
from typing import NamedTuple

from evaluator.metrics.bootstrap import Summary
from evaluator.metrics.names import METRICS, OVERALL, Metric
from evaluator.metrics.operating import Details
from evaluator.metrics.ranks import ranks
from leaderboard.cache_version import CacheVersion
from leaderboard.releases.models import Release
from leaderboard.results.models import Result
from leaderboard.results.ranges import ranges_of
from leaderboard.results.refusals import failed_tests_of
from leaderboard.results.replacing import displaced_by
from leaderboard.results.roster import Entry, roster
from leaderboard.submissions.models import Run


class Standing(NamedTuple):
    """A run's place on the overall board: `rank` out `of` so many.

    A run that is not `listed`, such as a private one or an earlier version, gets the rank that it would have. One with
    `refusals` has failed those tests of integrity, and has no rank. Nor has any run on a release of human text alone.
    """

    rank: int | None
    rank_range: list[int] | None
    of: int
    listed: bool
    metrics: Summary
    refusals: list[str]


def board(release: Release, key: str = OVERALL, by: Metric = METRICS[0], *, every_version: bool = False) -> list[Entry]:
    """Return a release's entries, ranked by one metric on the slice with this key.

    Overall, each entry also gets its rank by the same metric on the release that this one replaced. On human text
    alone a detector that flags nothing would lead, so such a release orders its entries and gives them no ranks.
    """
    if release.manifest.is_human_only:
        ordered = _board(release.pk, None, key, by, every_version, CacheVersion.current())
        return [entry._replace(rank=None, rank_range=None) for entry in ordered]
    has_ranks_before = key == OVERALL and release.previous and not release.previous.manifest.is_human_only
    previous = release.previous_id if has_ranks_before else None
    return _board(release.pk, previous, key, by, every_version, CacheVersion.current())


def unranked(release: Release, *, every_version: bool = False) -> list[Entry]:
    """Return the entries that would be on the board, but for a test of integrity."""
    return [entry for entry in roster(release.pk, every_version, CacheVersion.current()).values() if entry.refusals]


def with_details(entries: list[Entry], key: str) -> list[Entry]:
    """Return the entries with their `details` on one slice, which a board leaves out because they are large."""
    details = dict(
        Result.objects.filter(run__in=[entry.id for entry in entries], slice=key).values_list("run_id", "details")
    )
    return [entry._replace(details=own_details(details[entry.id], key)) for entry in entries]


def own_details(details: Details | None, key: str) -> Details | None:
    """Return a slice's details without another suite's figure for non-native writers, which older results hold."""
    if details is None or key == OVERALL:
        return details
    own = details.copy()
    for name in ("dev", "half"):
        rates = details[name]
        if rates and (rate := rates.get("non_native")) and rate["slice"].partition("/")[0] != key:
            own[name] = rates | {"non_native": None}
    return own


def standing_of(run: Run) -> Standing:
    """Return where a ranked run stands on its release's overall board, whether or not it has a row there."""
    entries = board(run.release)
    for entry in entries:
        if entry.id == run.pk:
            return Standing(entry.rank, entry.rank_range, len(entries), listed=True, metrics=entry.metrics, refusals=[])
    metrics = run.results.values_list("metrics", flat=True).get(slice=OVERALL)
    refusals = [] if run.overruled_because else failed_tests_of(run)
    if refusals:
        return Standing(rank=None, rank_range=None, of=len(entries), listed=False, metrics=metrics, refusals=refusals)
    displaced = displaced_by(run.submission, run.release)
    summaries = [metrics, *(entry.metrics for entry in entries if entry.submission not in displaced)]
    rank, *_ = ranks([_value(summary, METRICS[0]) for summary in summaries], higher_is_better=True)
    return Standing(rank, rank_range=None, of=len(summaries), listed=False, metrics=metrics, refusals=[])


@lru_cache(maxsize=16)
def _board(
    release: int, previous: int | None, key: str, by: Metric, every_version: bool, cache_version: str
) -> list[Entry]:
    """Rank the entries, in the same few queries however many there are. Of tied entries, the earlier comes first.

    `cache_version` makes the cached board lapse when anything public changes.
    """
    listed = roster(release, every_version, cache_version)
    stored = Result.objects.filter(run__release=release, slice=key).order_by("run_id").values_list("run_id", "metrics")
    figures = {run: metrics for run, metrics in stored if run in listed and not listed[run].refusals}
    places = ranks([_value(metrics, by) for metrics in figures.values()], higher_is_better=by.higher_is_better)
    ranges = ranges_of(release, key, figures, by, every_version=every_version)
    previous_board = _board(previous, None, key, by, every_version, cache_version) if previous else []
    previous_ranks = {entry.submission: entry.rank for entry in previous_board}
    entries = [
        listed[run]._replace(
            metrics=metrics, rank=rank, rank_range=span, previous_rank=previous_ranks.get(listed[run].submission)
        )
        for (run, metrics), rank, span in zip(figures.items(), places, ranges, strict=True)
    ]
    return sorted(entries, key=lambda entry: (entry.rank or math.inf, entry.id))


def _value(metrics: Summary, by: Metric) -> float | None:
    figure = metrics[by.key]
    return figure["value"] if figure else None
