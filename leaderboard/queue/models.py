"""What the queue keeps in the database: the columns of a lease, and the workers."""

from datetime import timedelta
from typing import Self

from django.apps import apps
from django.conf import settings
from django.db import models
from django.db.models.functions import Now

NO_LEASE = {"token": None, "worker": "", "leased_until": None}


class Leasable(models.Model):
    """Work that is waiting while it has no `token` and is not `done`.

    Times are the database's, so that workers' clocks need not agree.
    """

    done = models.BooleanField(default=False)
    not_before = models.DateTimeField(db_default=Now())
    token = models.UUIDField(null=True)
    worker = models.CharField(max_length=200, blank=True)
    leased_until = models.DateTimeField(null=True)
    retries = models.PositiveSmallIntegerField(
        default=0, db_column="setbacks", help_text="Attempts that the platform failed."
    )
    interruptions = models.PositiveSmallIntegerField(
        default=0, help_text="Turns in a row that were cut short before anything of it could be kept."
    )
    share_done = models.FloatField(default=0)

    class Meta:
        abstract = True

    @property
    def activity(self) -> str:
        """What the work is, in words for staff."""
        return str(self)

    @property
    def progress(self) -> str:
        """How far it has got, in words for staff."""
        return f"{self.share_done:.0%} done"

    @classmethod
    def waiting(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(done=False, token=None, not_before__lte=Now())

    @classmethod
    def leased(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(done=False).exclude(token=None)

    @classmethod
    def expired(cls) -> models.QuerySet[Self]:
        return cls.leased().filter(leased_until__lt=Now())


def kinds_of_work() -> list[type[Leasable]]:
    return [model for model in apps.get_models() if issubclass(model, Leasable)]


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
    lost_work = models.TextField(blank=True, help_text="What it was doing when it went silent.")

    class Meta:
        app_label = "jobs"  # where its table, its permissions and its migrations are

    def __str__(self) -> str:
        return self.name

    @classmethod
    def note_loss(cls, work: Leasable) -> None:
        """Record on its worker the work whose lease has run out, since the work is about to forget who held it."""
        cls.objects.filter(name=work.worker).update(lost_work=work.activity)

    @classmethod
    def alive(cls, *queues: str) -> models.QuerySet[Worker]:
        """Return the workers that have been heard from lately: by default, those of the CPU and GPU queues."""
        lately = Now() - timedelta(seconds=settings.LEASE_SECONDS)
        return cls.objects.filter(queue__in=queues or (Queue.CPU, Queue.GPU), seen_at__gt=lately)
