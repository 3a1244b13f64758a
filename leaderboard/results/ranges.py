"""Rank ranges, kept in the database because working them out reads every entry's replicates."""

import hashlib
from collections.abc import Collection

import numpy as np

from evaluator.metrics.names import METRICS
from evaluator.metrics.ranks import rank_ranges
from leaderboard.results.models import RankRanges, Result, read_replicates
from leaderboard.unwritable import optional_write

# For each metric, each run's best and worst rank, in the order of the runs' ids.
Ranges = dict[str, list[list[int] | None]]


def ranges_of(release: int, key: str, runs: Collection[int], *, every_version: bool) -> Ranges:
    """Return the runs' rank ranges on one slice, working them out if they are not stored.

    A result never changes, so stored ranges hold for as long as the board has the same runs.
    """
    ids = sorted(runs)
    board = {"release_id": release, "slice": key, "every_version": every_version}
    digest = hashlib.sha256(repr(ids).encode()).hexdigest()
    if stored := RankRanges.objects.filter(**board, digest=digest).values_list("ranges", flat=True).first():
        return stored
    ranges = _compute(ids, key)
    with optional_write():
        RankRanges.objects.bulk_create(
            [RankRanges(**board, digest=digest, ranges=ranges)],
            update_conflicts=True,
            update_fields=["digest", "ranges"],
            unique_fields=["release", "slice", "every_version"],
        )
    return ranges


def _compute(ids: list[int], key: str) -> Ranges:
    """Work out the ranges from the runs' replicates. A metric that any of the runs lacks gives none a range."""
    stored = Result.objects.filter(run__in=ids, slice=key).order_by("run_id").values_list("metrics", "replicates")
    rows = [(metrics, read_replicates(replicates)) for metrics, replicates in stored]
    ranges = Ranges()
    for column, metric in enumerate(METRICS):
        if rows and len(rows) == len(ids) and all(metrics[metric.key] for metrics, _ in rows):
            sign = 1 if metric.higher_is_better else -1
            values = np.array([sign * metrics[metric.key]["value"] for metrics, _ in rows])
            resampled = np.stack([replicates[:, column] for _, replicates in rows])
            ranges[metric.key] = rank_ranges(values, resampled).tolist()
        else:
            ranges[metric.key] = [None] * len(ids)
    return ranges
