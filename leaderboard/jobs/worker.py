"""A worker for runs: it takes work until there is none."""

import logging
import os
import traceback

from evaluator.errors import Failure, Reason
from leaderboard.jobs.leases import JobLease, claim
from leaderboard.jobs.models import Job, Stage
from leaderboard.jobs.presence import Presence
from leaderboard.jobs.stages import Stages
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
        super().__init__()
        if self.sandbox_problem:
            logger.warning("This worker will take no code or pickled weights. %s", self.sandbox_problem)
        elif os.geteuid() == 0:
            logger.warning("This worker runs as root. Use an unprivileged user before taking strangers' code.")
        self._lease: AnyLease | None = None
        self._stages = Stages(self.folder, not self.sandbox_problem, self._watch)

    def drain(self) -> None:
        """New runs go first, then builds, repeated runs, the upkeep of results, and studies."""
        try:
            while not self.stopping.is_set():
                lease: AnyLease | None = self._claim_job() or building.claim(self.name) or self._claim_job(repeat=True)
                if lease is None:
                    self._stages.unload()  # an idle detector would be an unwatched one
                    if upkeep.do_some(lambda: self.stopping.is_set() or Job.waiting().exists()):
                        continue
                    if (lease := working.claim(self.name)) is None:
                        return
                self.attempt(lease)
        finally:
            self._stages.unload()

    def attempt(self, lease: AnyLease) -> None:
        self._lease = lease
        try:
            if isinstance(lease, JobLease):
                self._do_job(lease)
            else:
                self._stages.unload()
                if isinstance(lease, BuildLease):
                    building.build(lease, self._stages.folder, self._watch)
                else:
                    working.take_step(lease, self._stages.folder, self._watch)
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
        return claim(self.name, has_sandbox=not self.sandbox_problem, loaded_run=self._stages.loaded_run, repeat=repeat)

    def _do_job(self, lease: JobLease) -> None:
        try:
            self._stages.do(lease)
        except Failure as failure:
            printed = self._stages.unload()
            public = lease.work.stage in (Stage.TRAIN, Stage.CHECK)
            if public and (not failure.reason.platform or failure.reason is Reason.MISSING_PACKAGE):
                lease.fail(failure.reason, detail=failure.detail, log=printed)
            else:
                lease.fail(failure.reason, staff_log=f"{printed}\n{failure}")
        except LeaseLostError:
            raise
        except Exception:
            logger.exception("The %s failed", lease.work)
            lease.fail(Reason.INTERNAL, staff_log=self._stages.unload() + traceback.format_exc())

    def _watch(self) -> None:
        if self.stopping.is_set() or (self._lease and self._lease.lost.is_set()):
            raise LeaseLostError
