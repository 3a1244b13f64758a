"""A worker for runs: it takes work until there is none."""

import errno
import logging
import os
import traceback

from evaluator.errors import Failure, Reason
from evaluator.sandbox import devices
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


class JobRunner(Presence):
    def __init__(self) -> None:
        super().__init__(Queue.GPU if devices.visible_gpus() else Queue.CPU)
        if self.worker.sandbox_problem:
            logger.warning("This worker will take no code or pickled weights. %s", self.worker.sandbox_problem)
        elif os.geteuid() == 0:
            logger.warning("This worker runs as root. Use an unprivileged user before taking strangers' code.")
        self._lease: AnyLease | None = None
        self._turn = Turn()
        self._stages = Stages(self.folder, not self.worker.sandbox_problem, self._watch)

    def drain(self) -> None:
        """New runs go first, then builds, repeated runs, the upkeep of results, and studies."""
        self.is_working = True
        try:
            while not self.stopping.is_set() and self.has_room():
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
            elif lease.work.stage in PUBLIC_STAGES and (
                not error.reason.platform or error.reason is Reason.MISSING_PACKAGE
            ):
                lease.fail(error.reason, detail=error.detail, log=printed)
            else:
                lease.fail(error.reason, staff_log=f"{printed}\n{error}")

    def _watch(self) -> None:
        if self.stopping.is_set() or (self._lease and self._lease.lost.is_set()):
            raise LeaseLostError
        if lease := self._lease:
            run = lease.work.run if isinstance(lease, JobLease) else None
            self._turn.end_if_overdue(lambda: lease.may_be_interrupted and is_wanted(self.worker, run))
