"""A worker's life: proving its sandbox, taking jobs until there are none, and saying that it is alive."""

import logging
import os
import shutil
import socket
import threading
import traceback

import psutil
from django.conf import settings
from django.db import DatabaseError, close_old_connections, connection
from django.db.models.functions import Now

from evaluator.errors import Failure, Reason
from evaluator.sandbox.selfcheck import sandbox_problem
from leaderboard.home import home
from leaderboard.jobs.leases import JobLease, claim
from leaderboard.jobs.models import Stage, Worker
from leaderboard.jobs.stages import Stages
from leaderboard.leasing import LeaseLostError
from leaderboard.releases import building
from leaderboard.releases.building import BuildLease

logger = logging.getLogger(__name__)


class JobRunner:
    def __init__(self) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}"
        self.sandbox_problem = sandbox_problem() or ""
        if self.sandbox_problem:
            logger.warning("This worker will take no code or pickled weights. %s", self.sandbox_problem)
        elif os.geteuid() == 0:
            logger.warning("This worker runs as root. Use an unprivileged user before taking strangers' code.")
        self.stopping = threading.Event()
        self._lease: JobLease | BuildLease | None = None
        _remove_leftovers()
        self._stages = Stages(home("work") / self.name, not self.sandbox_problem, self._watch)

    def start_heartbeat(self) -> None:
        self.beat()
        threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()

    def sign_off(self) -> None:
        self.stopping.set()
        Worker.objects.filter(name=self.name).delete()

    def drain(self) -> None:
        """Do work until none is waiting: new runs first, then builds, then repeated runs."""
        try:
            while not self.stopping.is_set():
                if (lease := self._claim_job() or building.claim(self.name) or self._claim_job(repeat=True)) is None:
                    return
                self.attempt(lease)
        finally:
            self._stages.unload()  # an idle detector would be an unwatched one

    def attempt(self, lease: JobLease | BuildLease) -> None:
        self._lease = lease
        try:
            if isinstance(lease, JobLease):
                self._do_job(lease)
            else:
                self._stages.unload()
                building.build(lease, self._stages.folder, self._watch)
        except LeaseLostError:
            self._stages.unload()
            if self.stopping.is_set():
                lease.give_back()
        finally:
            self._lease = None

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

    def _keep_beating(self) -> None:
        while not self.stopping.wait(settings.LEASE_SECONDS / 10):
            try:
                close_old_connections()
                self.beat()
            except DatabaseError as error:
                logger.warning("The heartbeat could not reach the database: %s", error)
        connection.close()

    def beat(self) -> None:
        Worker.objects.update_or_create(
            name=self.name, defaults={"seen_at": Now(), "sandbox_problem": self.sandbox_problem}
        )
        if lease := self._lease:
            lease.renew()


def _remove_leftovers() -> None:
    """Remove the folders of this host's workers that were killed."""
    for folder in home("work").glob(f"{socket.gethostname()}-*"):
        if (pid := folder.name.rpartition("-")[2]).isdecimal() and not psutil.pid_exists(int(pid)):
            shutil.rmtree(folder, ignore_errors=True)
