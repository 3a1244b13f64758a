"""A worker's hold on a piece of work. Every write is conditional on its token, so a stale attempt writes nothing."""

import threading
import time
import uuid
from datetime import timedelta
from typing import Any, Generic, Self, TypeVar

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, models
from django.db.models.functions import Now

MOST_SETBACKS = 5
# Work that has been cut short this often with nothing to show is left to go on, so that it does finish.
MOST_INTERRUPTIONS = 3
DATABASE_AWAY = (OperationalError, InterfaceError)
DATABASE_PATIENCE_SECONDS = 120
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
    setbacks = models.PositiveSmallIntegerField(default=0, help_text="Attempts that the platform failed.")
    interruptions = models.PositiveSmallIntegerField(
        default=0, help_text="Turns in a row that were cut short before anything of it could be kept."
    )
    share_done = models.FloatField(default=0)

    class Meta:
        abstract = True

    @classmethod
    def waiting(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(done=False, token=None, not_before__lte=Now())

    @classmethod
    def leased(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(done=False).exclude(token=None)

    @classmethod
    def expired(cls) -> models.QuerySet[Self]:
        return cls.leased().filter(leased_until__lt=Now())


Work = TypeVar("Work", bound=Leasable)


class LeaseLostError(Exception):
    """The work has been called off, has gone to another worker, or this worker is stopping."""


class Lease(Generic[Work]):
    # A worker that is alive but stuck, in a download say, stops renewing after this long without a report.
    longest_seconds = 3 * 3600
    # How long the work keeps its worker while a submitter waits for one.
    turn_seconds: float = 240

    def __init__(self, work: Work) -> None:
        self.work = work
        self.lost = threading.Event()
        self._give_up_at = time.monotonic() + self.longest_seconds

    @classmethod
    def take_first(cls, waiting: models.QuerySet[Work], worker: str) -> Self | None:
        model = waiting.model
        while pk := waiting.values_list("pk", flat=True).first():
            token = uuid.uuid4()
            # Of the workers that saw it waiting, one changes the row. The rest look again.
            model.waiting().filter(pk=pk).update(token=token, worker=worker, leased_until=_expiry())
            if work := model.leased().filter(pk=pk, token=token).first():
                return cls(work)
        return None

    def renew(self) -> None:
        if time.monotonic() > self._give_up_at or not self.held().update(leased_until=_expiry()):
            self.lost.set()

    def note(self, **progress: Any) -> None:
        """Report progress, unless the database is away. The work can go on without it."""
        try:
            self.report(**progress)
        except DATABASE_AWAY:
            connection.close()

    def report(self, **fields: Any) -> None:
        if not self.held().update(**fields):
            raise LeaseLostError
        self._give_up_at = time.monotonic() + self.longest_seconds

    def finish(self, **fields: Any) -> None:
        self.report(**fields, **NO_LEASE, done=True)

    @property
    def may_be_interrupted(self) -> bool:
        return self.work.interruptions < MOST_INTERRUPTIONS

    def give_back(self, **kept: Any) -> None:
        """Leave the work to the next worker, at no cost to its attempts."""
        self.held().update(**NO_LEASE, share_done=0, **kept)

    def give_way(self) -> None:
        """Give the work back because others are waiting for the worker."""
        self.give_back(interruptions=self.work.interruptions + 1)

    def held(self) -> models.QuerySet[Work]:
        return type(self.work).leased().filter(pk=self.work.pk, token=self.work.token)


def wait_for_database() -> None:
    """Before writing a job's outcome, so that a restart of the database does not cost the job."""
    deadline = time.monotonic() + DATABASE_PATIENCE_SECONDS
    while True:
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
            return
        except DATABASE_AWAY:
            if time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(0.5)


def _expiry() -> Any:
    return Now() + timedelta(seconds=settings.LEASE_SECONDS)
