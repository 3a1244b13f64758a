"""Rank ranges, kept in the database because working them out reads every entry's replicates."""

import hashlib
from collections.abc import Collection

import numpy as np

from evaluator.metrics.names import METRICS
from evaluator.metrics.ranks import rank_ranges
from leaderboard.results.models import RankRanges, Result, read_replicates
from leaderboard.unwritable import optional_write

Ranges = dict[str, list[list[int] | None]]


def ranges_of(release: int, key: str, every_version: bool, runs: Collection[int]) -> Ranges:
    """For each metric, a range for each of the runs in the order of their ids. Results never change once stored."""
    ids, place = sorted(runs), {"release_id": release, "slice": key, "every_version": every_version}
    digest = hashlib.sha256(repr(ids).encode()).hexdigest()
    if known := RankRanges.objects.filter(**place, digest=digest).values_list("ranges", flat=True).first():
        return known
    stored = Result.objects.filter(run__in=ids, slice=key).order_by("run_id").values_list("metrics", "replicates")
    rows, ranges = [(metrics, read_replicates(replicates)) for metrics, replicates in stored], Ranges()
    for column, metric in enumerate(METRICS):
        ranges[metric.key], sign = [None] * len(ids), 1 if metric.higher_is_better else -1
        if rows and len(rows) == len(ids) and all(metrics[metric.key] for metrics, _ in rows):
            values = np.array([sign * metrics[metric.key]["value"] for metrics, _ in rows])
            ranges[metric.key] = rank_ranges(values, np.stack([each[:, column] for _, each in rows])).tolist()
    with optional_write():
        RankRanges.objects.bulk_create(
            [RankRanges(**place, digest=digest, ranges=ranges)],
            update_conflicts=True,
            update_fields=["digest", "ranges"],
            unique_fields=["release", "slice", "every_version"],
        )
    return ranges
