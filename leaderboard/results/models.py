from typing import Self

from django.db import models

from evaluator.metrics.bootstrap import Estimate
from evaluator.metrics.names import HIDDEN_DECIMALS
from leaderboard.submissions.models import Run


class Result(models.Model):
    """A run's figures on one suite, or overall. `metrics` is public and already rounded; `replicates` is private."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="results")
    suite = models.CharField(max_length=50)
    metrics = models.JSONField()
    replicates = models.BinaryField(help_text="Little-endian doubles: the five metrics for each resample in turn.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "suite"], name="one_result_per_suite")]

    def __str__(self) -> str:
        return f"{self.suite} of run {self.run_id}"

    @classmethod
    def of(cls, run: Run, suite: str, estimate: Estimate) -> Self:
        replicates = estimate.replicates.astype("<f8").tobytes()
        return cls(run=run, suite=suite, metrics=estimate.summary(HIDDEN_DECIMALS), replicates=replicates)
