"""Leases on jobs: which comes next, and how one ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import Case, Q, When

from evaluator.errors import Reason
from leaderboard.jobs import runs
from leaderboard.jobs.models import Job, Stage
from leaderboard.leasing import Lease
from leaderboard.submissions.models import Run, State


class JobLease(Lease[Job]):
    @contextmanager
    def finishing(self, **output: Any) -> Iterator[Run]:
        """Mark the job done. What the block writes is committed with that, or not at all."""
        with runs.locked(self.work.run_id) as run:
            self.finish(**output)
            yield run
            runs.advance(run, Stage(self.work.stage))

    def fail(self, reason: Reason, **logs: str) -> None:
        with runs.locked(self.work.run_id) as run:
            if self.held().exists():
                for name, text in logs.items():
                    setattr(run, name, text)
                runs.set_back(run, self.work, reason)


def claim(worker: str, *, has_sandbox: bool, loaded_run: int | None = None, repeat: bool = False) -> JobLease | None:
    """Lease the next job of a new run, or with `repeat` of a repeated one: the loaded run's, or else the oldest's."""
    jobs = Job.waiting().filter(run__repeat=repeat)
    if not has_sandbox:
        jobs = jobs.filter(Q(run__submission__needs_sandbox=False) | Q(stage=Stage.RANK))
    jobs = jobs.order_by(Case(When(run_id=loaded_run or 0, then=0), default=1), "run_id", "start")
    if lease := JobLease.take_first(jobs, worker):
        state = State.TRAINING if lease.work.stage == Stage.TRAIN else State.CHECKING
        Run.objects.filter(pk=lease.work.run_id, state=State.QUEUED).update(state=state)
    return lease
