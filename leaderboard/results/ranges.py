"""Rank ranges, kept in the database because working them out reads every entry's replicates."""

import hashlib
from collections.abc import Collection

import numpy as np

from evaluator.metrics.names import METRICS, Metric
from evaluator.metrics.ranks import rank_ranges
from leaderboard.results.models import RankRanges, Result, read_replicates
from leaderboard.unwritable import optional_write

# Each run's best and worst rank, in the order of the runs' ids.
Ranges = list[list[int] | None]


def ranges_of(release: int, key: str, runs: Collection[int], by: Metric, *, every_version: bool) -> Ranges:
    """Return the runs' rank ranges by one metric on one slice, working them out if they are not stored.

    A result never changes, so stored ranges hold for as long as the board has the same runs.
    """
    ids = sorted(runs)
    board = {"release_id": release, "slice": key, "every_version": every_version}
    digest = hashlib.sha256(repr(ids).encode()).hexdigest()
    by_metric = RankRanges.objects.filter(**board, digest=digest).values_list("ranges", flat=True).first() or {}
    if by.key not in by_metric:
        by_metric[by.key] = _compute(ids, key, by)
        with optional_write():
            RankRanges.objects.bulk_create(
                [RankRanges(**board, digest=digest, ranges=by_metric)],
                update_conflicts=True,
                update_fields=["digest", "ranges"],
                unique_fields=["release", "slice", "every_version"],
            )
    return by_metric[by.key]


def _compute(ids: list[int], key: str, by: Metric) -> Ranges:
    """Work out the ranges from the runs' replicates. If any of the runs lacks the metric, none has a range."""
    stored = Result.objects.filter(run__in=ids, slice=key).order_by("run_id").values_list("metrics", "replicates")
    sign, column = 1 if by.higher_is_better else -1, METRICS.index(by)
    values, resampled = [], []
    for metrics, replicates in stored.iterator(chunk_size=100):
        if figure := metrics[by.key]:
            values.append(sign * figure["value"])
            resampled.append(read_replicates(replicates)[:, column].copy())
    if not ids or len(values) < len(ids):
        return [None] * len(ids)
    return rank_ranges(np.array(values), np.stack(resampled)).tolist()
