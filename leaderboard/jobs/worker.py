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
from leaderboard.jobs import leases
from leaderboard.jobs.leases import Lease, LeaseLostError
from leaderboard.jobs.models import Stage, Worker
from leaderboard.jobs.stages import Stages

logger = logging.getLogger(__name__)


class JobRunner:
    def __init__(self) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}"
        self.sandbox_problem = sandbox_problem() or ""
        if self.sandbox_problem:
            logger.warning("This worker will take no code or pickled weights. %s", self.sandbox_problem)
        self.stopping = threading.Event()
        self._lease: Lease | None = None
        _remove_leftovers()
        self._stages = Stages(home("work") / self.name, not self.sandbox_problem, self._watch)

    def start_heartbeat(self) -> None:
        self.beat()
        threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()

    def sign_off(self) -> None:
        self.stopping.set()
        Worker.objects.filter(name=self.name).delete()

    def drain(self) -> None:
        """Do jobs until none is waiting."""
        try:
            while not self.stopping.is_set():
                self._lease = leases.claim(
                    self.name, has_sandbox=not self.sandbox_problem, loaded_run=self._stages.loaded_run
                )
                if self._lease is None:
                    return
                self.attempt(self._lease)
        finally:
            self._lease = None
            self._stages.unload()  # an idle detector would be an unwatched one

    def attempt(self, lease: Lease) -> None:
        try:
            self._stages.do(lease)
        except LeaseLostError:
            self._stages.unload()
            if self.stopping.is_set():
                lease.give_back()
        except Failure as failure:
            printed = self._stages.unload()
            if lease.job.stage == Stage.CHECK and not failure.reason.platform:
                lease.fail(failure.reason, detail=failure.detail, log=printed)
            else:
                lease.fail(failure.reason, staff_log=f"{printed}\n{failure}")
        except Exception:
            logger.exception("The %s failed", lease.job)
            lease.fail(Reason.INTERNAL, staff_log=self._stages.unload() + traceback.format_exc())

    def _watch(self) -> None:
        if self.stopping.is_set():
            raise LeaseLostError
        if self._lease:
            self._lease.check()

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
