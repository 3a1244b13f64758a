"""What every worker does: prove its sandbox, clear up after killed ones, and say that it is alive."""

import logging
import os
import shutil
import socket
import threading

import psutil
from django.conf import settings
from django.db import DatabaseError, close_old_connections, connection
from django.db.models.functions import Now

from evaluator.sandbox.selfcheck import sandbox_problem
from leaderboard.home import home
from leaderboard.jobs.models import Queue, Worker

logger = logging.getLogger(__name__)


class Presence:
    queue = Queue.RUNS

    def __init__(self) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}"
        self.sandbox_problem = sandbox_problem() or ""
        self.stopping = threading.Event()
        _remove_leftovers()
        self.folder = home("work") / self.name

    def start_heartbeat(self) -> None:
        self.beat()
        threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()

    def sign_off(self) -> None:
        self.stopping.set()
        Worker.objects.filter(name=self.name).delete()

    def beat(self) -> None:
        state = {"seen_at": Now(), "sandbox_problem": self.sandbox_problem, "queue": self.queue}
        Worker.objects.update_or_create(name=self.name, defaults=state)

    def _keep_beating(self) -> None:
        while not self.stopping.wait(settings.LEASE_SECONDS / 10):
            try:
                close_old_connections()
                self.beat()
            except DatabaseError as error:
                logger.warning("The heartbeat could not reach the database: %s", error)
        connection.close()


def _remove_leftovers() -> None:
    """Remove the folders of this host's workers that were killed."""
    for folder in home("work").glob(f"{socket.gethostname()}-*"):
        if (pid := folder.name.rpartition("-")[2]).isdecimal() and not psutil.pid_exists(int(pid)):
            shutil.rmtree(folder, ignore_errors=True)
