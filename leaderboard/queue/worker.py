"""The worker loop: it offers each kind of work its turn, in order of priority, until none has any."""

import logging
import os
import socket
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from evaluator.sandbox import devices, privileges
from evaluator.sandbox.gpucheck import gpu_problem
from leaderboard.queue.base_worker import BaseWorker
from leaderboard.queue.leases import Lease
from leaderboard.queue.models import Queue
from leaderboard.queue.scorers import Scorers

logger = logging.getLogger(__name__)

RETEST_GPU_SECONDS = 60


class WorkSource(Protocol):
    """What the loop needs of a handler. `Handler` describes each method."""

    def do_next(self) -> bool: ...

    def wants_worker(self, busy_with: object) -> bool: ...

    def release(self) -> None: ...

    def tidy(self) -> None: ...


class QueueWorker(BaseWorker):
    """`lease` is the one being worked on, which the heartbeat renews."""

    def __init__(self, handlers: Sequence[Callable[[QueueWorker], WorkSource]]) -> None:
        super().__init__(Queue.GPU if devices.visible_gpus() else Queue.CPU)
        if self.record.sandbox_problem:
            logger.warning("This worker will take no code. %s", self.record.sandbox_problem)
        elif privileges.stays_root():
            logger.warning("%s", privileges.ROOT_ADVICE)
        self.lease: Lease | None = None
        spares_folder = self.folder.with_name(f"{socket.gethostname()}-spares-{os.getpid()}")
        self.scorers = Scorers(spares_folder, has_sandbox=not self.record.sandbox_problem)
        self.handlers = [make_handler(self) for make_handler in handlers]
        self._gpu_tested_at = 0.0

    def drain(self) -> None:
        """Do work until there is none, or until this worker is paused or stopping."""
        if self.gpu_problem and time.monotonic() - self._gpu_tested_at > RETEST_GPU_SECONDS:
            self.test_gpu()
        self.is_working = not self.gpu_problem
        try:
            while not self.stopping.is_set() and not self.is_paused():
                if not any(handler.do_next() for handler in self.handlers):
                    self.rest()
                    return
        finally:
            self.is_working = False
            self.release_handlers()  # an idle detector would be an unwatched one

    def rest(self) -> None:
        """Do what is best done with no work waiting."""
        for handler in self.handlers:
            handler.tidy()
        self.scorers.prepare_spare()

    def sign_off(self) -> None:
        super().sign_off()
        self.scorers.close()

    def release_handlers(self, *, but: WorkSource | None = None) -> None:
        for handler in self.handlers:
            if handler is not but:
                handler.release()

    def is_wanted(self, busy_with: object = None) -> bool:
        """Return whether more urgent work is waiting for this worker."""
        return any(handler.wants_worker(busy_with) for handler in self.handlers)

    def test_gpu(self) -> str:
        """Run kernels on this worker's GPU, if it has one, and return what is wrong. It pauses until nothing is."""
        if gpus := devices.visible_gpus():
            self.gpu_problem = gpu_problem(gpus[0], sandboxed=not self.record.sandbox_problem) or ""
            self._gpu_tested_at = time.monotonic()
        if self.gpu_problem:
            logger.warning("This worker is paused. %s", self.gpu_problem)
        return self.gpu_problem

    def beat(self) -> None:
        super().beat()
        if lease := self.lease:
            lease.renew()
