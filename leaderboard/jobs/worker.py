"""A worker for runs: it takes work until there is none."""

import errno
import logging
import time
import traceback

from evaluator.errors import Failure, Reason
from evaluator.sandbox import devices, privileges
from evaluator.sandbox.gpucheck import MAY_BE_THE_GPU, gpu_problem
from leaderboard.jobs.leases import JobLease, claim, is_wanted
from leaderboard.jobs.models import PUBLIC_STAGES, Job, Queue
from leaderboard.jobs.presence import Presence
from leaderboard.jobs.stages import Stages
from leaderboard.jobs.turns import Turn, TurnOverError
from leaderboard.leasing import LeaseLostError
from leaderboard.releases import building
from leaderboard.releases.building import BuildLease
from leaderboard.results import upkeep
from leaderboard.studies import working
from leaderboard.studies.working import StudyLease

logger = logging.getLogger(__name__)

AnyLease = JobLease | BuildLease | StudyLease

RETEST_GPU_SECONDS = 60


class JobRunner(Presence):
    def __init__(self) -> None:
        super().__init__(Queue.GPU if devices.visible_gpus() else Queue.CPU)
        if self.worker.sandbox_problem:
            logger.warning("This worker will take no code. %s", self.worker.sandbox_problem)
        elif privileges.stays_root():
            logger.warning("%s", privileges.ROOT_ADVICE)
        self._gpu_tested_at = 0.0
        self._lease: AnyLease | None = None
        self._turn = Turn()
        self._stages = Stages(self.folder, not self.worker.sandbox_problem, self._watch)

    def drain(self) -> None:
        """New runs go first, then builds, repeated runs, the upkeep of results, and studies."""
        if self.gpu_problem and time.monotonic() - self._gpu_tested_at > RETEST_GPU_SECONDS:
            self._test_gpu()
        self.is_working = not self.gpu_problem
        try:
            while not self.stopping.is_set() and not self.is_paused():
                lease: AnyLease | None = self._claim_job() or building.claim(self.name) or self._claim_job(repeat=True)
                if lease is None:
                    self._stages.unload()  # an idle detector would be an unwatched one
                    if upkeep.do_some(
                        lambda: self.stopping.is_set() or Job.waiting().filter(self.worker.takes()).exists()
                    ):
                        continue
                    if (lease := working.claim(self.name)) is None:
                        return
                self.attempt(lease)
        finally:
            self.is_working = False
            self._stages.unload()

    def attempt(self, lease: AnyLease) -> None:
        logger.debug("Taking %s", lease.work, extra={"worker": self.name, "work": str(lease.work)})
        self._lease = lease
        subject = lease.work.run if isinstance(lease, JobLease) else lease.work
        if subject != self._turn.subject:
            self._turn = Turn(subject, lease.turn_seconds)
        try:
            if isinstance(lease, JobLease):
                self._do_job(lease)
            else:
                self._stages.unload()
                if isinstance(lease, BuildLease):
                    building.build(lease, self._stages.folder, self._watch)
                else:
                    working.take_step(lease, self._stages.folder, self._watch)
        except TurnOverError:
            self._stages.unload()
            self._turn = Turn()
            lease.give_way()
        except LeaseLostError:
            self._stages.unload()
            if self.stopping.is_set():
                lease.give_back()
        finally:
            self._lease = None

    def beat(self) -> None:
        super().beat()
        if lease := self._lease:
            lease.renew()

    def _claim_job(self, *, repeat: bool = False) -> JobLease | None:
        return claim(self.worker, loaded_run=self._stages.loaded_run, keep=self._turn.has_time_left, repeat=repeat)

    def _do_job(self, lease: JobLease) -> None:
        try:
            self._stages.do(lease)
        except LeaseLostError:
            raise
        except Exception as error:
            is_full = not self.has_room() or (
                isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            )
            printed = self._stages.unload()
            if is_full:  # whatever went wrong, the detector is not to blame
                lease.fail(Reason.DISK_FULL, staff_log=f"{printed}\n{error}")
            elif not isinstance(error, Failure):
                logger.exception("The %s failed", lease.work)
                lease.fail(Reason.INTERNAL, staff_log=printed + traceback.format_exc())
            elif error.reason in MAY_BE_THE_GPU and self._test_gpu():
                lease.fail(Reason.GPU_FAILED, staff_log=f"{printed}\n{error}\n{self.gpu_problem}")
            elif lease.work.stage in PUBLIC_STAGES and (
                not error.reason.platform or error.reason is Reason.MISSING_PACKAGE
            ):
                lease.fail(error.reason, detail=error.detail, log=printed)
            else:
                lease.fail(error.reason, staff_log=f"{printed}\n{error}")

    def _test_gpu(self) -> str:
        """Run kernels on this worker's GPU, if it has one, and return what is wrong. It pauses until nothing is."""
        for gpu in devices.visible_gpus()[:1]:
            self.gpu_problem = gpu_problem(gpu, sandboxed=not self.worker.sandbox_problem) or ""
            self._gpu_tested_at = time.monotonic()
        if self.gpu_problem:
            logger.warning("This worker is paused. %s", self.gpu_problem)
        return self.gpu_problem

    def _watch(self) -> None:
        if self.stopping.is_set() or (self._lease and self._lease.lost.is_set()):
            raise LeaseLostError
        if lease := self._lease:
            run = lease.work.run if isinstance(lease, JobLease) else None
            self._turn.end_if_overdue(lambda: lease.may_be_interrupted and is_wanted(self.worker, run))
