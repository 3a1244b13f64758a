"""A deployment whose processes each have a home of their own, and share only a database, a broker and storage."""

import json
import os
import re
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

import httpx2
import psutil

from tests.support import services
from tests.support.site import DETECTBOARD

SET_UP_USER = """
from leaderboard.accounts.models import Token, User
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Submission
Submission.objects.filter(owner=None).delete(), Study.objects.all().delete()
print(Token.issue(User.objects.create(username="researcher"), "tests"))
"""


class Cluster(ExitStack):
    """A process that ends is started again, as a container would be."""

    def __init__(self, folder, **environment):
        super().__init__()
        self.folder, self.commands, self.running = folder, {}, {}
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
        self.environment |= {"DETECTBOARD_SECRET_KEY": "shared " * 10, "DETECTBOARD_SPLIT_KEY": "the tests' split key"}
        self.environment |= {"DETECTBOARD_LOG_FORMAT": "json", "DETECTBOARD_LOG_LEVEL": "debug"} | environment

    def __enter__(self):
        self.database, self.broker = self.enter_context(services.Postgresql()), self.enter_context(services.Redis())
        self.environment |= self.enter_context(services.S3()).environment
        self.environment |= {"DATABASE_URL": self.database.url, "CELERY_BROKER_URL": self.broker.url}
        self.address, self._ending = f"127.0.0.1:{services.free_port()}", threading.Event()
        self._keeper = threading.Thread(target=self._keep_running)
        self._keeper.start()
        self.callback(self._stop)
        return self

    def run(self, *arguments, home="setup"):
        done = subprocess.run([DETECTBOARD, *arguments], **self.place(home), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def place(self, name):
        (home := self.folder / name).mkdir(exist_ok=True)
        own = {"DETECTBOARD_HOME": str(home)} | (
            {"HF_HUB_CACHE": str(home / "hub")} if "HF_ENDPOINT" in self.environment else {}
        )
        return {"env": self.environment | own, "cwd": home}

    def add_user(self):
        """Also empties the queue of baselines."""
        token = re.search(r"dtb_\S+", self.run("manage", "shell", "-c", SET_UP_USER))[0]
        self.headers = {"Authorization": f"Bearer {token}", "X-Forwarded-Proto": "https"}

    def start(self, name, *arguments, under=()):
        self.commands[name] = [*under, DETECTBOARD, *arguments]

    def ask(self, path, method="GET", **request):
        return httpx2.request(method, f"http://{self.address}{path}", headers=self.headers, timeout=120, **request)

    def wait_until_ready(self, workers):
        def ready():
            with suppress(httpx2.TransportError):
                return self.ask("/readyz").status_code == 200

        services.wait_for(ready)
        services.wait_for(lambda: self.database.query("SELECT count(*) FROM jobs_worker") == [(workers,)])

    def submit(self, source, **fields):
        files = {"upload": ("detector.py", source.encode())} if source else None
        return self.ask("/api/v1/submissions/code", "POST", data={"entry": "detector:score"} | fields, files=files)

    def process(self, name):
        """The command itself, under any wrapper."""
        root = psutil.Process(self.running[name].pid)
        return next(p for p in (root, *root.children(recursive=True)) if str(DETECTBOARD) in p.cmdline()[:2])

    def records(self, name):
        """What it has logged."""
        lines = (self.folder / f"{name}.log").read_text().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]

    def _keep_running(self):
        while not self._ending.is_set():
            for name, command in list(self.commands.items()):
                if name not in self.running or self.running[name].poll() is not None:
                    with (self.folder / f"{name}.log").open("a") as log:
                        self.running[name] = subprocess.Popen(command, **self.place(name), stdout=log, stderr=log)
            time.sleep(0.5)

    def _stop(self):
        self._ending.set()
        self._keeper.join()
        for process in self.running.values():
            with suppress(psutil.NoSuchProcess):
                for each in (root := psutil.Process(process.pid), *root.children(recursive=True)):
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
            process.wait()
