"""A worker's hold on a job. Every write is conditional on the lease's token, so a stale attempt writes nothing."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Case, Q, QuerySet, When
from django.db.models.functions import Now

from evaluator.errors import Reason
from leaderboard.jobs import runs
from leaderboard.jobs.models import Job, Stage
from leaderboard.submissions.models import Run, State

# A worker that is alive but stuck, in a download say, stops renewing after this long.
LONGEST_JOB_SECONDS = 3 * 3600


class LeaseLostError(Exception):
    """The run has ended, the job has gone to another worker, or this worker is stopping."""


class Lease:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.lost = threading.Event()
        self._give_up_at = time.monotonic() + LONGEST_JOB_SECONDS

    def renew(self) -> None:
        if time.monotonic() > self._give_up_at or not self._held().update(leased_until=_expiry()):
            self.lost.set()

    def check(self) -> None:
        if self.lost.is_set():
            raise LeaseLostError

    def report(self, **progress: float) -> None:
        if not self._held().update(**progress):
            raise LeaseLostError

    @contextmanager
    def finishing(self, **output: Any) -> Iterator[Run]:
        """Mark the job done. What the block writes is committed with that, or not at all."""
        with runs.locked(self.job.run_id) as run:
            if not self._held().update(**output, **runs.NO_LEASE, done=True):
                raise LeaseLostError
            yield run
            runs.advance(run, Stage(self.job.stage))

    def fail(self, reason: Reason, **logs: str) -> None:
        with runs.locked(self.job.run_id) as run:
            if self._held().exists():
                for name, text in logs.items():
                    setattr(run, name, text)
                runs.set_back(run, self.job, reason)

    def give_back(self) -> None:
        """Leave the job to the next worker, at no cost to its attempts."""
        self._held().update(**runs.NO_LEASE, share_done=0, seconds=0)

    def _held(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, token=self.job.token)


def claim(worker: str, *, has_sandbox: bool, loaded_run: int | None = None) -> Lease | None:
    """Lease the next job: new submissions before repeats, the run that is loaded before others, then oldest first."""
    jobs = Job.waiting()
    if not has_sandbox:
        jobs = jobs.filter(Q(run__submission__needs_sandbox=False) | Q(stage=Stage.RANK))
    jobs = jobs.order_by("run__repeat", Case(When(run_id=loaded_run or 0, then=0), default=1), "run_id", "start")
    while pk := jobs.values_list("pk", flat=True).first():
        token = uuid.uuid4()
        # Of the workers that saw this job waiting, one changes the row. The rest look again.
        Job.waiting().filter(pk=pk).update(token=token, worker=worker, leased_until=_expiry())
        if job := Job.objects.select_related("run__submission", "run__release").filter(pk=pk, token=token).first():
            Run.objects.filter(pk=job.run_id, state=State.QUEUED).update(state=State.CHECKING)
            return Lease(job)
    return None


def _expiry() -> Any:
    return Now() + timedelta(seconds=settings.LEASE_SECONDS)
