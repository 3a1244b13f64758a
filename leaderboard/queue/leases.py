"""A worker's hold on a piece of work. Every write is conditional on its token, so a stale attempt writes nothing."""

import threading
import time
import uuid
from datetime import timedelta
from typing import Any, Self

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, models
from django.db.models.functions import Now

from leaderboard.queue.models import NO_LEASE, Leasable

# Work that has been cut short this often with nothing to show is left to go on, so that it does finish.
MAX_INTERRUPTIONS = 3
DATABASE_AWAY = (OperationalError, InterfaceError)
DATABASE_PATIENCE_SECONDS = 120


class LeaseLostError(Exception):
    """The work has been called off, has gone to another worker, or this worker is stopping."""


class Lease[Work: Leasable]:
    """One worker's attempt at one piece of work. `lost` is set once the attempt no longer counts."""

    # A worker that is alive but stuck, in a download say, stops renewing after this long without a report.
    max_silence_seconds = 3 * 3600
    # How long the work keeps its worker while a submitter waits for one.
    turn_seconds: float = 240

    def __init__(self, work: Work) -> None:
        self.work = work
        self.lost = threading.Event()
        self._give_up_at = time.monotonic() + self.max_silence_seconds

    @classmethod
    def take_first(cls, waiting: models.QuerySet[Work], worker: str) -> Self | None:
        """Lease the first of the waiting rows that no other worker gets first."""
        model = waiting.model
        while pk := waiting.values_list("pk", flat=True).first():
            token = uuid.uuid4()
            # Of the workers that saw it waiting, one changes the row. The rest look again.
            model.waiting().filter(pk=pk).update(token=token, worker=worker, leased_until=_expiry())
            if work := model.leased().filter(pk=pk, token=token).first():
                return cls(work)
        return None

    @property
    def subject(self) -> object:
        """What a turn is counted for. Leases with the same subject share one."""
        return self.work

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
        """Write fields of the work, or raise if the lease has been lost."""
        if not self.held().update(**fields):
            raise LeaseLostError
        self._give_up_at = time.monotonic() + self.max_silence_seconds

    def finish(self, **fields: Any) -> None:
        self.report(**fields, **NO_LEASE, done=True)

    @property
    def may_be_interrupted(self) -> bool:
        return self.work.interruptions < MAX_INTERRUPTIONS

    def give_back(self, **kept: Any) -> None:
        """Leave the work to the next worker, at no cost to its attempts."""
        self.held().update(**NO_LEASE, share_done=0, **kept)

    def give_way(self) -> None:
        """Give the work back because others are waiting for the worker."""
        self.give_back(interruptions=self.work.interruptions + 1)

    def held(self) -> models.QuerySet[Work]:
        return type(self.work).leased().filter(pk=self.work.pk, token=self.work.token)


def wait_for_database() -> None:
    """Wait until the database answers. Call it before writing a job's outcome, so that a restart does not cost it."""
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
