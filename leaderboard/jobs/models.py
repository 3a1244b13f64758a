from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from leaderboard.leasing import Leasable
from leaderboard.submissions.models import Needs, Run

SCORE_TYPE = "<f8"


class Stage(models.TextChoices):
    TRAIN = "train"
    CHECK = "check"
    DEV = "dev"
    SHARD = "shard"
    VERIFY = "verify"
    RANK = "rank"


PUBLIC_STAGES = (Stage.TRAIN, Stage.CHECK, Stage.DEV)
SCORING_STAGES = (Stage.DEV, Stage.SHARD)


class Job(Leasable):
    """One step of a run.

    A shard covers `start:stop` of the run's distinct hidden texts in their secret order, and a dev job that of its
    dev texts.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs")
    stage = models.CharField(max_length=10, choices=Stage)
    start = models.PositiveIntegerField(default=0)
    stop = models.PositiveIntegerField(default=0)
    deaths = models.PositiveSmallIntegerField(default=0, help_text="Attempts in which the detector's process died.")
    outages = models.PositiveSmallIntegerField(default=0, help_text="Attempts that met something down or full.")
    seconds = models.FloatField(default=0, help_text="Spent on the share done.")
    scores = models.BinaryField(null=True, help_text="Little-endian doubles, as the detector gave them.")
    reused = models.PositiveIntegerField(default=0, help_text="Texts whose scores an earlier release had.")
    truncated = models.PositiveIntegerField(default=0)
    finished_calls = models.JSONField(default=dict, help_text="What an interrupted attempt had got from the detector.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "stage", "start"], name="each_job_once")]
        indexes = [models.Index(fields=["run"], condition=models.Q(done=False), name="open_jobs")]

    def __str__(self) -> str:
        return f"{self.stage} {self.start}:{self.stop} of run {self.run_id}"


class Queue(models.TextChoices):
    CPU = "cpu"
    GPU = "gpu"
    TRIALS = "trials"


class Worker(models.Model):
    queue = models.CharField(max_length=10, choices=Queue, default=Queue.CPU)
    name = models.CharField(max_length=200, unique=True)
    hardware = models.CharField(max_length=200, blank=True)
    seen_at = models.DateTimeField()
    worked_at = models.DateTimeField(null=True, help_text="When it last had anything to do.")
    sandbox_problem = models.TextField(blank=True, help_text="Empty once the worker has proved its sandbox.")
    paused = models.CharField(max_length=200, blank=True, help_text="Why it is taking no work, if it is not.")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def alive(cls, *queues: str) -> models.QuerySet["Worker"]:
        """By default, those that take runs."""
        lately = Now() - timedelta(seconds=settings.LEASE_SECONDS)
        return cls.objects.filter(queue__in=queues or (Queue.CPU, Queue.GPU), seen_at__gt=lately)

    @classmethod
    def suitable_for(
        cls, run: Run, *, on_any_hardware: bool = False, among: models.QuerySet["Worker"] | None = None
    ) -> models.QuerySet["Worker"]:
        """By default, among those that are alive."""
        queues = [Queue.GPU] if run.submission.needs == Needs.GPU else [Queue.CPU, Queue.GPU]
        workers = (cls.alive() if among is None else among).filter(queue__in=queues)
        if run.hardware and not on_any_hardware:
            workers = workers.filter(hardware=run.hardware)
        return workers.filter(sandbox_problem="") if run.submission.needs_sandbox else workers

    def takes(self) -> Q:
        """The jobs for this worker. One that suits the other queue better is left for it, while that has a worker."""
        other = Queue.CPU if self.queue == Queue.GPU else Queue.GPU
        theirs = Needs.CPU if other == Queue.CPU else Needs.ANY
        sandboxes = set(Worker.alive(other).filter(paused="").values_list("sandbox_problem", flat=True))
        new = Q(run__hardware="") & (Q() if self.queue == Queue.GPU else ~Q(run__submission__needs=Needs.GPU))
        if sandboxes:
            new &= ~(Q(run__submission__needs=theirs) & (Q() if "" in sandboxes else _NO_CODE))
        able = new | Q(run__hardware=self.hardware)
        return Q(stage=Stage.RANK) | (able & _NO_CODE if self.sandbox_problem else able)


_NO_CODE = Q(run__submission__needs_sandbox=False)
