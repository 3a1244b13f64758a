"""Runs as the queue sees them: taking their jobs, assigning blame, and enforcing their deadlines."""

import errno
import logging
import traceback
from datetime import timedelta

from django.db.models.functions import Now
from django.utils import timezone

from evaluator.errors import Failure, Reason
from evaluator.sandbox.gpucheck import MAY_BE_THE_GPU
from leaderboard.jobs.models import PUBLIC_STAGES, Job
from leaderboard.jobs.routing import suitable_workers
from leaderboard.queue.handlers import LeaseHandler
from leaderboard.queue.leases import LeaseLostError
from leaderboard.queue.models import Worker
from leaderboard.queue.waking import is_making_headway
from leaderboard.queue.worker import QueueWorker
from leaderboard.submissions.models import UNFINISHED, Run, Runs, State
from leaderboard.workflows.runs import leases, lifecycle, passes
from leaderboard.workflows.runs.leases import JobLease
from leaderboard.workflows.runs.stages import Stages
from leaderboard.workflows.runs.transitions import PATIENCE, Event

logger = logging.getLogger(__name__)

# How long a run waits for its class of hardware to come back before it starts over on another.
STRANDED = timedelta(minutes=10)


class RunHandler(LeaseHandler[JobLease]):
    """Takes the jobs of new runs, or with `repeat` those of runs that nobody is waiting on."""

    model = Job
    repeat: bool

    def __init__(self, worker: QueueWorker) -> None:
        super().__init__(worker)
        self.stages = Stages(worker.folder, worker.scorers, self.watch)

    def claim(self) -> JobLease | None:
        loaded_run = self.stages.loaded.run_id if self.stages.loaded else 0
        return leases.claim(self.worker.record, loaded_run=loaded_run, keep=self.turn.has_time_left, repeat=self.repeat)

    def handle(self, lease: JobLease) -> None:
        try:
            self.stages.do(lease)
        except LeaseLostError:
            raise
        except Exception as error:
            self._fail(lease, error)

    def release(self) -> None:
        super().release()
        self.stages.unload()

    @classmethod
    def has_work(cls) -> bool:
        return Job.waiting().filter(run__repeat=cls.repeat).exists()

    @classmethod
    def recover_lost_work(cls) -> None:
        """Put back each expired job under its run's lock, since the run may have to fail with it."""
        expired = Job.expired().filter(run__repeat=cls.repeat)
        for pk, run_id in expired.values_list("pk", "run_id"):
            with lifecycle.locked(run_id) as run:
                if job := expired.filter(pk=pk).first():  # its worker may have come back since
                    Worker.note_loss(job)
                    lifecycle.job_failed(run, job, Reason.WORKER_LOST)

    @classmethod
    def enforce_deadlines(cls) -> None:
        runs = Run.objects.filter(repeat=cls.repeat)
        _move_stranded(runs)
        _fail_overdue(runs)

    def _fail(self, lease: JobLease, error: Exception) -> None:
        """Record why a job failed. The submitter sees the details only of their own fault on public text."""
        is_write_refused = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        is_disk_full = is_write_refused or not self.worker.has_room()
        printed = self.stages.unload()
        if is_disk_full:  # whatever went wrong, the detector is not to blame
            lease.fail(Reason.DISK_FULL, staff_log=f"{printed}\n{error}")
        elif not isinstance(error, Failure):
            logger.error("The %s failed", lease.work, exc_info=error)
            lease.fail(Reason.INTERNAL, staff_log=printed + "".join(traceback.format_exception(error)))
        elif error.reason in MAY_BE_THE_GPU and (problem := self.worker.test_gpu()):
            lease.fail(Reason.GPU_FAILED, staff_log=f"{printed}\n{error}\n{problem}")
        elif lease.work.stage in PUBLIC_STAGES and (
            not error.reason.platform or error.reason is Reason.MISSING_PACKAGE
        ):
            lease.fail(error.reason, detail=error.detail, log=printed)
        else:
            lease.fail(error.reason, staff_log=f"{printed}\n{error}")


class NewRunHandler(RunHandler):
    repeat = False

    def wants_worker(self, busy_with: object) -> bool:
        return leases.is_wanted(self.worker.record, busy_with if isinstance(busy_with, Run) else None)


class RepeatedRunHandler(RunHandler):
    repeat = True

    def tidy(self) -> None:
        passes.remove_unneeded()


def _move_stranded(runs: Runs) -> None:
    """Start over the runs whose class of hardware has been gone or paused for a while, if another could take them."""
    available = Worker.objects.filter(seen_at__gt=Now() - STRANDED, paused="").values("hardware")
    stranded = runs.filter(state=State.SCORING).exclude(hardware="").exclude(hardware__in=available)
    for pk in stranded.values_list("pk", flat=True):
        with lifecycle.locked(pk) as run:
            has_waited = run.deadline and run.deadline - timezone.now() < PATIENCE - STRANDED
            if has_waited and suitable_workers(run, on_any_hardware=True).filter(paused="").exists():
                lifecycle.start_over(run)


def _fail_overdue(runs: Runs) -> None:
    """Fail the runs that are past their deadline. One that only waits behind a suitable worker's backlog gets more."""
    overdue = runs.filter(state__in=UNFINISHED, deadline__lt=timezone.now())
    busy = Worker.objects.filter(is_making_headway())
    for pk in overdue.values_list("pk", flat=True):
        with lifecycle.locked(pk) as run:
            if not overdue.filter(pk=pk).exists():
                continue
            if run.state == State.CONFIRM:
                lifecycle.apply(run, Event.FAILED, Reason.NOT_CONFIRMED)
            elif suitable_workers(run, on_any_hardware=True, among=busy).exists():
                run.deadline = timezone.now() + PATIENCE
            else:
                lifecycle.apply(run, Event.FAILED, Reason.NO_WORKER)
