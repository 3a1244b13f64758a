"""What every worker does: prove its sandbox, clear up after killed ones, and say that it is alive."""

import logging
import os
import shutil
import socket
import threading

import psutil
from django.conf import settings
from django.db import Error, close_old_connections, connection
from django.db.models.functions import Now

from evaluator.sandbox import devices
from evaluator.sandbox.selfcheck import sandbox_problem
from leaderboard.home import home
from leaderboard.queue.models import Worker

logger = logging.getLogger(__name__)

# The file whose age tells a container's health check that a worker or the reconciler is alive.
ALIVE = "alive"


class BaseWorker:
    """A process that does background work. `record` is its row in the database, and `folder` its scratch space."""

    def __init__(self, queue: str) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}"
        self.record = Worker(name=self.name, queue=queue, hardware=devices.hardware_class())
        self.record.sandbox_problem = sandbox_problem() or ""
        self.gpu_problem = ""
        self.stopping, self.is_working = threading.Event(), False
        _remove_leftovers()
        self.folder = home("work") / self.name

    def start_heartbeat(self) -> None:
        threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()

    def sign_off(self) -> None:
        self.stopping.set()
        Worker.objects.filter(name=self.name).delete()

    def has_room(self) -> bool:
        """Return whether the disk has room. Without it, a worker would fail every job that it took."""
        return shutil.disk_usage(self.folder.parent).free >= settings.MIN_FREE_BYTES

    def is_paused(self) -> bool:
        """Return whether the worker should take no work, noting the cause in its record."""
        if self.has_room():
            self.record.paused = "Its GPU has stopped working." if self.gpu_problem else ""
        else:
            self.record.paused = f"Its disk has {shutil.disk_usage(self.folder.parent).free / 1e6:.0f} MB free."
        return bool(self.record.paused)

    def beat(self) -> None:
        """Tell the database that this worker is alive, and how it is."""
        self.is_paused()
        state = {name: getattr(self.record, name) for name in ("queue", "hardware", "sandbox_problem", "paused")}
        if self.is_working:
            state["worked_at"] = Now()
        # Single statements, so that a worker that is frozen here holds no lock.
        if not Worker.objects.filter(name=self.name).update(**state, seen_at=Now(), lost_work=""):
            Worker.objects.create(name=self.name, **state, seen_at=Now())

    def _keep_beating(self) -> None:
        while not self.stopping.is_set():
            try:
                close_old_connections()
                self.beat()
                show_alive()
            except (Error, OSError) as error:
                logger.warning("The heartbeat failed: %s", error)
            self.stopping.wait(settings.LEASE_SECONDS / 10)
        connection.close()


def show_alive() -> None:
    (home() / ALIVE).touch()


def _remove_leftovers() -> None:
    """Remove the folders of this host's workers that were killed. In a container, the last one had this id too."""
    for folder in home("work").glob(f"{socket.gethostname()}-*"):
        pid = folder.name.rpartition("-")[2]
        if pid.isdecimal() and (int(pid) == os.getpid() or not psutil.pid_exists(int(pid))):
            shutil.rmtree(folder, ignore_errors=True)
