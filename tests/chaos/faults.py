"""Each fault returns once it is over, with the number of jobs that it may have cut short."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.services import wait_for

WORKERS = ["worker-1", "worker-2", "worker-3"]
SEND_WAKE_UPS = (
    "from leaderboard.startup import setup; setup()\n"
    "from leaderboard.queue.broker import send_wake_up\nfor _ in range(50): send_wake_up('cpu')"
)


class Faults:
    def __init__(self, cluster, hub, random, lease, has_work):
        self.cluster, self.hub, self.random, self.lease, self.has_work = cluster, hub, random, lease, has_work

    def all(self):
        return [
            *(self.kill_worker, self.kill_sandbox, self.kill_scheduler, self.pause_worker, self.empty_redis),
            *(self.restart_postgresql, self.duplicate_messages, self.fill_disk, self.silence_hub, self.throttle_hub),
        ]

    def kill_worker(self):
        self._busy_worker()[1].kill()
        return 1

    def kill_sandbox(self):
        for process in self._busy_worker()[1].children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return 1

    def kill_scheduler(self):
        self.cluster.running["scheduler"].kill()
        return 0

    def pause_worker(self):
        (worker := self._busy_worker()[1]).suspend()
        time.sleep(self.lease + 5)
        worker.resume()
        return 1

    def empty_redis(self):
        return self._restart(self.cluster.broker, 0)

    def restart_postgresql(self):
        return self._restart(self.cluster.database, 1)

    def duplicate_messages(self):
        subprocess.run([sys.executable, "-c", SEND_WAKE_UPS], **self.cluster.place("setup"), check=True)
        return 0

    def fill_disk(self):
        name, worker = self._busy_worker()
        filler = Path(f"/proc/{worker.pid}/root{self.cluster.folder / name}/work/filler")
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**16))
        time.sleep(self.lease / 3)
        filler.unlink()
        return 1

    def silence_hub(self):
        return self._trouble("silence", self.lease * 2 / 3)

    def throttle_hub(self):
        return self._trouble(429, self.lease / 3)

    def _trouble(self, kind, seconds):
        self.hub.trouble = kind
        time.sleep(seconds)
        self.hub.trouble = None
        return 0

    def _restart(self, service, cut_short):
        service.stop()
        time.sleep(2)
        service.start()
        return cut_short

    def _busy_worker(self):
        """One that has a sandbox now, or any if the work has run out in the middle of a round of faults."""

        def found():
            with suppress(psutil.Error, StopIteration):
                name = self.random.choice(WORKERS)
                worker = self.cluster.process(name)
                return (worker.children() or not self.has_work()) and (name, worker)

        return wait_for(found, 120)
