from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models.functions import Now

from leaderboard.leasing import Leasable
from leaderboard.submissions.models import Run

SCORE_TYPE = "<f8"


class Stage(models.TextChoices):
    TRAIN = "train"
    CHECK = "check"
    SHARD = "shard"
    RANK = "rank"


class Job(Leasable):
    """One step of a run. A shard covers `start:stop` of the release's distinct hidden texts, in their secret order."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs")
    stage = models.CharField(max_length=10, choices=Stage)
    start = models.PositiveIntegerField(default=0)
    stop = models.PositiveIntegerField(default=0)
    deaths = models.PositiveSmallIntegerField(default=0, help_text="Attempts in which the detector's process died.")
    seconds = models.FloatField(default=0, help_text="Spent on the share done.")
    scores = models.BinaryField(
        null=True, help_text="Little-endian doubles, as the detector gave them. A check holds those of the dev split."
    )
    truncated = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "stage", "start"], name="each_job_once")]
        indexes = [models.Index(fields=["run"], condition=models.Q(done=False), name="open_jobs")]

    def __str__(self) -> str:
        return f"{self.stage} {self.start}:{self.stop} of run {self.run_id}"


class Queue(models.TextChoices):
    RUNS = "runs"
    TRIALS = "trials"


class Worker(models.Model):
    queue = models.CharField(max_length=10, choices=Queue, default=Queue.RUNS)
    name = models.CharField(max_length=200, unique=True)
    seen_at = models.DateTimeField()
    sandbox_problem = models.TextField(blank=True, help_text="Empty once the worker has proved its sandbox.")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def alive(cls, queue: str = Queue.RUNS) -> models.QuerySet["Worker"]:
        return cls.objects.filter(queue=queue, seen_at__gt=Now() - timedelta(seconds=settings.LEASE_SECONDS))

    @classmethod
    def suitable_for(cls, run: Run) -> models.QuerySet["Worker"]:
        return cls.alive().filter(sandbox_problem="") if run.submission.needs_sandbox else cls.alive()
