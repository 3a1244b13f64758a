"""A release's entries in order."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from evaluator.metrics.bootstrap import Summary
from evaluator.metrics.names import METRICS, OVERALL, Metric
from leaderboard.releases.models import Release
from leaderboard.results.models import Result
from leaderboard.submissions.models import KINDS, Run


class Entry(NamedTuple):
    """`id` is the run's. `rank` is None where the metric that orders the board is undefined."""

    rank: int | None
    id: int
    submission: int
    name: str
    owner: str | None
    kind: str
    calibrated: bool
    metrics: Summary
    previous_rank: int | None = None


class Standing(NamedTuple):
    entry: Entry
    of: int


def ranks(values: Sequence[float | None], *, higher_is_better: bool) -> list[int | None]:
    """Equal values share the better rank.

    >>> ranks([0.7, 0.9, None, 0.9], higher_is_better=True)
    [3, 1, None, 1]
    """
    sign = -1 if higher_is_better else 1
    ordered = sorted(sign * value for value in values if value is not None)
    return [None if value is None else bisect_left(ordered, sign * value) + 1 for value in values]


def board(release: Release | int, suite: str = OVERALL, by: Metric = METRICS[0]) -> list[Entry]:
    """One query, however many entries there are. Of tied entries, the earlier comes first."""
    rows = list(
        Result.objects.filter(run__release=release, slice=suite).values_list(
            "run_id",
            "run__submission_id",
            "run__submission__name",
            "run__submission__owner__username",
            "run__submission__spec__kind",
            "run__public_check__reading__scale",
            "metrics",
        )
    )
    places = ranks([(row[-1][by.key] or {}).get("value") for row in rows], higher_is_better=by.higher_is_better)
    entries = [
        Entry(rank, run, submission, name, owner, KINDS[kind], scale == "raw", metrics)
        for rank, (run, submission, name, owner, kind, scale, metrics) in zip(places, rows, strict=True)
    ]
    return sorted(entries, key=lambda entry: (entry.rank or math.inf, entry.id))


def board_with_moves(release: Release, suite: str = OVERALL, by: Metric = METRICS[0]) -> list[Entry]:
    """Overall, each entry also gets its rank by the same metric on the release that this one replaced."""
    entries = board(release, suite, by)
    if suite != OVERALL or release.previous_id is None:
        return entries
    before = {entry.submission: entry.rank for entry in board(release.previous_id, OVERALL, by)}
    return [entry._replace(previous_rank=before.get(entry.submission)) for entry in entries]


def standing_of(run: Run) -> Standing:
    entries = board(run.release)
    return Standing(next(entry for entry in entries if entry.id == run.pk), len(entries))
