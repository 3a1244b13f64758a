"""The stored figures of ranked runs, and the rank ranges that are worked out from them."""

from typing import Self

import numpy as np
from django.db import models

from evaluator.metrics.bootstrap import Summary
from evaluator.metrics.names import HIDDEN_DECIMALS, METRICS
from evaluator.metrics.operating import Details
from evaluator.reporting.curves import Curves
from evaluator.reporting.report import SliceReport
from leaderboard.cache_version import PublicModel
from leaderboard.releases.models import Release
from leaderboard.submissions.models import Run


class Result(PublicModel):
    """A run's figures on one slice, or overall. The JSON is public and rounded; the binary fields are private."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="results")
    slice = models.TextField()
    metrics: models.JSONField[Summary] = models.JSONField()
    replicates = models.BinaryField(help_text="Little-endian doubles: the five metrics for each resample in turn.")
    details: models.JSONField[Details | None] = models.JSONField(
        null=True, help_text="Rates at thresholds, and the secondary metrics."
    )
    curves: models.JSONField[Curves | None] = models.JSONField(null=True)
    placements = models.BinaryField(null=True, help_text="Little-endian floats, for DeLong's test.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "slice"], name="one_result_per_slice")]

    def __str__(self) -> str:
        return f"{self.slice} of run {self.run_id}"

    @classmethod
    def of(cls, run: Run, key: str, report: SliceReport) -> Self:
        """Return the unsaved result that holds a slice's report."""
        return cls(
            run=run,
            slice=key,
            metrics=report.estimate.summary(HIDDEN_DECIMALS),
            replicates=report.estimate.replicates.astype("<f8").tobytes(),
            details=report.details,
            curves=report.curves,
            placements=None if report.placements is None else report.placements.astype("<f4").tobytes(),
        )


def read_replicates(stored: bytes | memoryview) -> np.ndarray:
    """Decode `Result.replicates` into a row for each resample and a column for each metric."""
    return np.frombuffer(stored, "<f8").reshape(-1, len(METRICS))


def read_placements(stored: bytes | memoryview) -> np.ndarray:
    """Decode `Result.placements`, which has a value for each text."""
    return np.frombuffer(stored, "<f4")


class RankRanges(models.Model):
    """For each metric asked for, the rank ranges of the runs that `digest` stands for, in the order of their ids."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="+")
    slice = models.TextField()
    every_version = models.BooleanField()
    digest = models.CharField(max_length=64)
    ranges = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["release", "slice", "every_version"], name="one_set_of_ranges")]

    def __str__(self) -> str:
        return f"Rank ranges on {self.slice}"
