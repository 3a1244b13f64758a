"""Leases on jobs: which comes next, and how one ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import Case, F, When
from django.utils import timezone

from evaluator.errors import Reason
from leaderboard.accounts.models import User
from leaderboard.jobs import runs
from leaderboard.jobs.models import Job, Stage, Worker
from leaderboard.leasing import Lease, wait_for_database
from leaderboard.submissions.models import Run, State


class JobLease(Lease[Job]):
    @contextmanager
    def finishing(self, **output: Any) -> Iterator[Run]:
        """Mark the job done. What the block writes is committed with that, or not at all."""
        wait_for_database()
        with runs.locked(self.work.run_id) as run:
            self.finish(**output)
            yield run
            runs.advance(run, Stage(self.work.stage))

    def fail(self, reason: Reason, **logs: str) -> None:
        wait_for_database()
        with runs.locked(self.work.run_id) as run:
            if self.held().exists():
                for name, text in logs.items():
                    setattr(run, name, text.replace("\0", ""))
                runs.set_back(run, self.work, reason)


def claim(worker: Worker, *, loaded_run: int = 0, keep: bool = False, repeat: bool = False) -> JobLease | None:
    """Lease the next job of a new run, or with `repeat` of a repeated one.

    Users take turns: the next is whoever was served longest ago. With `keep`, the loaded run goes on regardless.
    """
    loaded = Case(When(run_id=loaded_run, then=0), default=1)
    turn = F("run__submission__owner__served_at").asc(nulls_first=True)
    jobs = Job.waiting().filter(worker.takes(), run__repeat=repeat)
    jobs = jobs.order_by(*((loaded, turn) if keep else (turn, loaded)), "run_id", "stage", "start")  # dev before shard
    if lease := JobLease.take_first(jobs, worker.name):
        state = State.TRAINING if lease.work.stage == Stage.TRAIN else State.CHECKING
        Run.objects.filter(pk=lease.work.run_id, state=State.QUEUED).update(state=state)
        if not repeat:
            User.objects.filter(submissions__runs=lease.work.run_id).update(served_at=timezone.now())
    return lease
