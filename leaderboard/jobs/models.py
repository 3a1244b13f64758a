from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models.functions import Now

from leaderboard.submissions.models import Run


class Stage(models.TextChoices):
    CHECK = "check"
    SHARD = "shard"
    RANK = "rank"


class Job(models.Model):
    """One step of a run. It is waiting while it has no `token` and is not `done`.

    A shard covers `start:stop` of the release's distinct hidden texts, in their secret order. Times are the
    database's, so that workers' clocks need not agree.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs")
    stage = models.CharField(max_length=10, choices=Stage)
    start = models.PositiveIntegerField(default=0)
    stop = models.PositiveIntegerField(default=0)
    done = models.BooleanField(default=False)
    not_before = models.DateTimeField(db_default=Now())
    # The lease
    token = models.UUIDField(null=True)
    worker = models.CharField(max_length=200, blank=True)
    leased_until = models.DateTimeField(null=True)
    setbacks = models.PositiveSmallIntegerField(default=0, help_text="Attempts that the platform failed.")
    deaths = models.PositiveSmallIntegerField(default=0, help_text="Attempts in which the detector's process died.")
    # A shard's progress and output
    share_done = models.FloatField(default=0)
    seconds = models.FloatField(default=0)
    scores = models.BinaryField(null=True, help_text="Little-endian doubles, as the detector gave them.")
    truncated = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "stage", "start"], name="each_job_once")]
        indexes = [models.Index(fields=["run"], condition=models.Q(done=False), name="open_jobs")]

    def __str__(self) -> str:
        return f"{self.stage} {self.start}:{self.stop} of run {self.run_id}"

    @classmethod
    def waiting(cls) -> models.QuerySet["Job"]:
        return cls.objects.filter(done=False, token=None, not_before__lte=Now())

    @classmethod
    def leased(cls) -> models.QuerySet["Job"]:
        return cls.objects.filter(done=False).exclude(token=None)


class Worker(models.Model):
    name = models.CharField(max_length=200, unique=True)
    seen_at = models.DateTimeField()
    sandbox_problem = models.TextField(blank=True, help_text="Empty once the worker has proved its sandbox.")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def alive(cls) -> models.QuerySet["Worker"]:
        return cls.objects.filter(seen_at__gt=Now() - timedelta(seconds=settings.LEASE_SECONDS))
