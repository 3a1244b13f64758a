"""The jobs that a run is cut into."""

from django.db import models

from evaluator.scoring.scorer import FinishedCalls
from leaderboard.queue.models import Leasable
from leaderboard.submissions.models import Run

SCORE_TYPE = "<f8"


class Stage(models.TextChoices):
    TRAIN = "train"
    CHECK = "check"
    DEV = "dev"
    SHARD = "shard"
    INTEGRITY = "verify"
    RANK = "rank"


PUBLIC_STAGES = (Stage.TRAIN, Stage.CHECK, Stage.DEV)
SCORING_STAGES = (Stage.DEV, Stage.SHARD)
_ACTIVITIES: dict[str, str] = {
    Stage.TRAIN: "Training",
    Stage.CHECK: "Checking",
    Stage.DEV: "Scoring dev text with",
    Stage.SHARD: "Scoring hidden text with",
    Stage.INTEGRITY: "Testing the integrity of",
    Stage.RANK: "Ranking",
}


class Job(Leasable):
    """One step of a run.

    A shard covers `start:stop` of the run's distinct hidden texts in their secret order, and a dev job that of its
    dev texts.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs")
    stage = models.CharField(max_length=10, choices=Stage)
    start = models.PositiveIntegerField(default=0)
    stop = models.PositiveIntegerField(default=0)
    crashes = models.PositiveSmallIntegerField(
        default=0, db_column="deaths", help_text="Attempts in which the detector's process died."
    )
    outages = models.PositiveSmallIntegerField(default=0, help_text="Attempts that met something down or full.")
    seconds = models.FloatField(default=0, help_text="Spent on the share done.")
    scores = models.BinaryField(null=True, help_text="Little-endian doubles, as the detector gave them.")
    reused = models.PositiveIntegerField(default=0, help_text="Texts whose scores an earlier release had.")
    truncated = models.PositiveIntegerField(default=0)
    finished_calls: models.JSONField[FinishedCalls] = models.JSONField(
        default=dict, help_text="What an interrupted attempt had got from the detector."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "stage", "start"], name="each_job_once")]
        indexes = [models.Index(fields=["run"], condition=models.Q(done=False), name="open_jobs")]

    def __str__(self) -> str:
        return f"{self.stage} {self.start}:{self.stop} of run {self.run_id}"

    @property
    def activity(self) -> str:
        return f"{_ACTIVITIES[self.stage]} {self.run.submission.name} on {self.run.release}"

    @property
    def progress(self) -> str:
        """That of the run's scoring as a whole, or of its training. The other stages report none."""
        if self.stage not in SCORING_STAGES:
            return super().progress if self.stage == Stage.TRAIN else ""
        jobs = self.run.jobs.filter(stage__in=SCORING_STAGES).values_list("start", "stop", "share_done")
        scored = sum((stop - start) * share for start, stop, share in jobs)
        return f"{scored:,.0f} of {sum(stop - start for start, stop, _ in jobs):,} texts"
