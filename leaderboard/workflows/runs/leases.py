"""Leases on jobs: which comes next, and how one ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Case, DateTimeField, F, Max, Value, When
from django.utils import timezone

from evaluator.errors import Reason
from leaderboard.accounts.models import User
from leaderboard.jobs.models import Job, Stage
from leaderboard.jobs.routing import jobs_for
from leaderboard.queue.leases import Lease, wait_for_database
from leaderboard.queue.models import Worker
from leaderboard.submissions.models import Run
from leaderboard.workflows.runs import lifecycle


class JobLease(Lease[Job]):
    """The detector's answers gather in `work.finished_calls`, so that an interrupted job goes on where it was."""

    def __init__(self, work: Job) -> None:
        super().__init__(work)
        self._calls_at_start = len(work.finished_calls)

    @property
    def subject(self) -> Run:
        return self.work.run

    @property
    def has_progressed(self) -> bool:
        return len(self.work.finished_calls) > self._calls_at_start

    @property
    def may_be_interrupted(self) -> bool:
        return self.has_progressed or super().may_be_interrupted

    def give_back(self, **kept: Any) -> None:
        super().give_back(finished_calls=self.work.finished_calls, **kept)

    def give_way(self) -> None:
        _note_served(self.work.run)
        self.give_back(interruptions=0 if self.has_progressed else self.work.interruptions + 1)

    @contextmanager
    def finishing(self, **output: Any) -> Iterator[Run]:
        """Mark the job done. What the block writes is committed with that, or not at all."""
        wait_for_database()
        with lifecycle.locked(self.work.run_id) as run:
            self.finish(**output, finished_calls={})
            yield run
            lifecycle.job_finished(run, Stage(self.work.stage))

    def fail(self, reason: Reason, **logs: str) -> None:
        wait_for_database()
        with lifecycle.locked(self.work.run_id) as run:
            if self.held().exists():
                for name, text in logs.items():
                    setattr(run, name, text.replace("\0", ""))
                lifecycle.job_failed(run, self.work, reason)


def claim(worker: Worker, *, loaded_run: int = 0, keep: bool = False, repeat: bool = False) -> JobLease | None:
    """Lease the next job of a new run, or with `repeat` of a repeated one.

    Users take turns: the next is whoever was served longest ago, and the baselines count as one user. With `keep`, the
    loaded run goes on regardless.
    """
    loaded = Case(When(run_id=loaded_run, then=0), default=1)
    turn = _served_at().asc(nulls_first=True)
    jobs = Job.waiting().filter(jobs_for(worker), run__repeat=repeat)
    jobs = jobs.order_by(*((loaded, turn) if keep else (turn, loaded)), "run_id", "stage", "start")  # dev before shard
    if lease := JobLease.take_first(jobs, worker.name):
        lifecycle.job_began(lease.work)
        _note_served(lease.work.run)
    return lease


class NextTurn(NamedTuple):
    """When the user whose new run is next was last served, if ever."""

    served_at: datetime | None


def next_turn(worker: Worker) -> NextTurn | None:
    """Return whose turn it is among the new runs that wait for this worker, if any does."""
    jobs = Job.waiting().filter(jobs_for(worker), run__repeat=False).annotate(served_at=_served_at())
    first = jobs.order_by(F("served_at").asc(nulls_first=True)).values_list("served_at").first()
    return NextTurn(*first) if first else None


def _served_at() -> Case:
    """Return when each job's user was last served. The baselines count as one user."""
    of_baselines = Value(Run.objects.aggregate(at=Max("served_at"))["at"], DateTimeField())
    return Case(When(run__submission__owner=None, then=of_baselines), default="run__submission__owner__served_at")


def is_wanted(worker: Worker, instead_of: Run | None) -> bool:
    """Whether another user's new run waits for this worker, with no other working on it.

    A job that has itself been cut short with nothing to show interrupts none, or two such would never finish.
    """
    jobs = Job.waiting().filter(jobs_for(worker), run__repeat=False, interruptions=0)
    if instead_of and not instead_of.repeat:
        jobs = jobs.exclude(run__submission__owner=instead_of.submission.owner)
    return jobs.exclude(run__in=Job.leased().values("run")).exists()


def _note_served(run: Run) -> None:
    if not run.repeat:
        owner = run.submission.owner_id
        (User.objects.filter(pk=owner) if owner else Run.objects.filter(pk=run.pk)).update(served_at=timezone.now())
