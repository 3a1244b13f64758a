from typing import Self

from django.db import models

from evaluator.metrics.bootstrap import Estimate
from evaluator.metrics.names import HIDDEN_DECIMALS
from leaderboard.submissions.models import Run


class Result(models.Model):
    """A run's figures on one slice, or overall. `metrics` is public and already rounded; `replicates` is private."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="results")
    slice = models.TextField()
    metrics = models.JSONField()
    replicates = models.BinaryField(help_text="Little-endian doubles: the five metrics for each resample in turn.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "slice"], name="one_result_per_slice")]

    def __str__(self) -> str:
        return f"{self.slice} of run {self.run_id}"

    @classmethod
    def of(cls, run: Run, key: str, estimate: Estimate) -> Self:
        replicates = estimate.replicates.astype("<f8").tobytes()
        return cls(run=run, slice=key, metrics=estimate.summary(HIDDEN_DECIMALS), replicates=replicates)
