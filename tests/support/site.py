"""`detectboard serve`, run as a user would run it."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.services import wait_for

DETECTBOARD = Path(sys.executable).with_name("detectboard")


class Site:
    def __init__(self, folder, command=DETECTBOARD, **environment):
        self.folder, self.command = folder, command
        self.environment = os.environ | {"DETECTBOARD_HOME": str(folder / "home")} | environment
        del self.environment["DJANGO_SETTINGS_MODULE"]

    @contextmanager
    def serving(self, *options):
        """On leaving, presses Ctrl-C and checks that nothing is left running."""
        with (self.folder / "serve.log").open("w") as log:
            self.process = subprocess.Popen(
                [self.command, "serve", "--port", "0", *options],
                env=self.environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        try:
            wait_for(lambda: "Ctrl-C" in self.output or self.process.poll() is not None)
            assert self.process.poll() is None, self.output
            self.url = re.search(r"http://[\d.:]+", self.output)[0]
            yield self
        finally:
            family = self.processes() if self.process.poll() is None else []
            self.process.send_signal(signal.SIGINT)
            status = self.process.wait(30)
            print(self.output)
        assert status == 0
        wait_for(lambda: not any(map(_running, family)), 10)

    @contextmanager
    def running(self, *arguments, under=()):
        """Keep one command going, under a wrapper if given. It logs to a file of its name."""
        command = [*under, self.command, *arguments]
        with (
            (self.folder / f"{arguments[0]}.log").open("w") as log,
            subprocess.Popen(
                command, env=self.environment, cwd=self.folder, stderr=log, start_new_session=True
            ) as process,
        ):
            try:
                yield process
            finally:
                os.killpg(process.pid, signal.SIGKILL)

    @property
    def output(self):
        return (self.folder / "serve.log").read_text()

    @property
    def password(self):
        """The admin's, which a first start prints. A copied home has it in a file."""
        kept = self.folder / "password"
        return kept.read_text() if kept.exists() else re.search(r"password (\S+)", self.output)[1]

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def get(self, path):
        with urllib.request.urlopen(self.url + path, timeout=30) as response:
            return response.read().decode()

    def board(self):
        return {entry["name"]: entry for entry in json.loads(self.get("/api/v1/leaderboard"))["entries"]}

    def run(self, *arguments):
        done = subprocess.run(
            [self.command, *arguments], env=self.environment, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout


def _running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
