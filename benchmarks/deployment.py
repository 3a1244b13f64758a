"""A real site, reconciler and workers in a new home, driven through the API."""

import math
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any, Self

import psutil

from benchmarks import inputs
from detectboard.cli.server import Server, UnreachableError
from evaluator.release.folder import Release

# The share of a core below which a deployment counts as idle.
IDLE_SHARE = 0.2
WITHOUT_BASELINES = """
from leaderboard.accounts.models import Token, User
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Submission
[each.delete() for each in Submission.objects.filter(owner=None) if each.spec.builtin not in {kept}]
Study.objects.all().delete()
print(Token.issue(User.objects.get_or_create(username="bench", is_staff=True)[0], "bench"))
"""


class Deployment:
    """With `one_core`, each worker is held to a core of its own. `settings` are environment variables.

    It has no baselines but those named.
    """

    def __init__(
        self,
        release: Release,
        workers: int = 1,
        *,
        one_core: bool = False,
        baselines: tuple[str, ...] = (),
        **settings: str,
    ) -> None:
        self.environment = {k: v for k, v in os.environ.items() if k not in ("DATABASE_URL", "CELERY_BROKER_URL")}
        self.environment = {k: v for k, v in self.environment.items() if not k.startswith("DETECTBOARD_")}
        self.environment |= {"DETECTBOARD_HOME": str(inputs.scratch())} | settings
        self.processes: list[subprocess.Popen] = []
        self.workers, self.one_core, self.baselines = workers, one_core, baselines
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.url = f"http://127.0.0.1:{free.getsockname()[1]}"
        self.publish(release)

    def __enter__(self) -> Self:
        self.start("web", "--bind", self.url.removeprefix("http://"))
        self.start("reconciler")
        self.start_workers()
        while True:
            with suppress(UnreachableError):
                self.api.json("releases")
                break
        self.wait_until_idle()
        return self

    def __exit__(self, *exception: object) -> None:
        for process in self.processes:
            process.terminate()
            process.wait()

    def wait_until_idle(self) -> None:
        """Wait until every process has finished starting, as on a board that has been up for a while."""

        def seconds_used() -> float:
            roots = [psutil.Process(process.pid) for process in self.processes]
            total = 0.0
            for process in [*roots, *(child for root in roots for child in root.children(recursive=True))]:
                with suppress(psutil.NoSuchProcess):
                    total += sum(process.cpu_times()[:2])
            return total

        before = -math.inf
        while (now := seconds_used()) - before > IDLE_SHARE:
            before = now
            time.sleep(1)

    def shell(self, script: str) -> str:
        return self.run("manage", "shell", "-c", script)

    def run(self, *arguments: Any) -> str:
        command = [sys.executable, "-m", "detectboard", *arguments]
        return subprocess.run(command, env=self.environment, check=True, stdout=subprocess.PIPE, text=True).stdout

    def run_as_client(self, *arguments: Any) -> str:
        return self.run(*arguments, "--server", self.url, "--token", self.token)

    def start(self, *arguments: str, **environment: str) -> subprocess.Popen:
        command, quiet = [sys.executable, "-m", "detectboard", *arguments], subprocess.DEVNULL
        self.processes.append(subprocess.Popen(command, env=self.environment | environment, stdout=quiet, stderr=quiet))
        return self.processes[-1]

    def start_workers(self) -> None:
        for core in range(self.workers):
            worker = self.start("worker", **{"OMP_NUM_THREADS": "1"} if self.one_core else {})
            if self.one_core:
                psutil.Process(worker.pid).cpu_affinity([psutil.Process().cpu_affinity()[core]])

    def publish(self, release: Release) -> None:
        self.run("release", "publish", release.folder, "--reason", "A benchmark.")
        self.token = re.findall(r"dtb_\S+", self.shell(WITHOUT_BASELINES.format(kept=self.baselines)))[0]
        self.api = Server(self.url, self.token)

    def rank(self, model: str, machine_class: int = 0) -> dict[str, Any]:
        """Submit a Hub model, and return its entry once it has ranked."""
        fields = {"model": model, "machine_classes": machine_class}
        return self.wait(self.api.json("submissions/model", "POST", data=fields)["id"])

    def wait(self, submission: int) -> dict[str, Any]:
        while (found := self.api.json(f"submissions/{submission}"))["state"] != "ranked":
            assert not found["failure"], found["failure"]
            if found["state"] == "confirm":  # some of these models are no detectors at all
                self.api.json(f"submissions/{submission}/confirm", "POST")
            time.sleep(0.25)
        return self.api.json(f"entries/{found['entry']}")

    def seconds_by_stage(self, run: int) -> dict[str, float]:
        """Spent in the detector's calls."""
        query = f"for job in Job.objects.filter(run={run}): print('job', job.stage, job.seconds)"
        found = re.findall(r"job (\w+) (\S+)", self.shell(query))
        return {name: sum(float(seconds) for stage, seconds in found if stage == name) for name, _ in found}
