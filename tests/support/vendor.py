"""A stand-in on loopback for the APIs of GPTZero and Pangram. Its scores are a hash of the text, and mean nothing.

`python -m tests.support.vendor FOLDER` serves until it is interrupted, and writes descriptions that point at it.
"""

import json
import re
import sys
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from evaluator import fixtures

KEY = "stand-in/key-0123456789"
KEY_VARIABLES = ("GPTZERO_API_KEY", "PANGRAM_API_KEY")


def score_of(text):
    return zlib.crc32(text.encode()) % 1000 / 1000


class Vendor(ThreadingHTTPServer):
    """`received` lists the texts posted with the right key, `billed` those accepted, and `times` each request's time.

    `intercept` is called with each text, and may return a status, a body and headers to answer with instead. A task
    ends on the poll after `polls_in_progress`, and fails if its text is blank.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received, self.billed, self.times, self.tasks = [], [], [], {}
        self.intercept = lambda text: None
        self.polls_in_progress = 1
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def describe(self, name, folder, **changes):
        """Write a shipped description with this server's address and no waiting, and return its path.

        `changes` set keys at its top level.
        """
        toml = re.sub(r"https://[^/]+", self.url, fixtures.HTTP_DESCRIPTIONS[name].read_text())
        toml = toml.replace("[task]\n", "[task]\npoll_seconds = 0.001\n")
        for key, value in ({"requests_per_minute": 10**6} | changes).items():
            toml = f"{key} = {json.dumps(value)}\n" + re.sub(rf"(?m)^{key} = .*\n", "", toml, count=1)
        (path := folder / f"{name}.toml").write_text(toml)
        return path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.is_signed_in():
            return None
        if self.path == "/v2/predict/text":
            text = body["document"]
        elif self.path == "/task" and body.get("model") == "default" and body["public_dashboard_link"] is False:
            text = body["text"]
        else:
            return self.send(404, {"detail": "Not Found"})
        server.received.append(text)
        if instead := server.intercept(text):
            return self.send(*instead)
        server.billed.append(text)
        if self.path == "/task":
            task_id = f"task-{zlib.crc32(text.encode())}-{len(server.billed)}"
            server.tasks[task_id] = {"text": text, "polls": 0}
            return self.send(200, {"task_id": task_id})
        classes = {"ai": score_of(text), "human": 1 - score_of(text), "mixed": 0}
        return self.send(200, {"documents": [{"class_probabilities": classes, "sentences": [{"sentence": text}]}]})

    def do_GET(self):
        if not self.is_signed_in():
            return None
        task = self.server.tasks.get(task_id := self.path.removeprefix("/task/"))
        if task is None:
            return self.send(404, {"detail": "Task not found"})
        task["polls"] += 1
        if task["polls"] <= self.server.polls_in_progress:
            return self.send(200, {"task_id": task_id, "stage": "STAGE_PREPROCESSING"})
        if not task["text"].strip():
            return self.send(200, {"stage": "STAGE_FAILED", "headline": "no valid text", "fraction_ai": 0.0})
        return self.send(200, {"stage": "STAGE_SUCCESS", "text": task["text"], "fraction_ai": score_of(task["text"])})

    def is_signed_in(self):
        self.server.times.append(time.monotonic())
        given = self.headers["x-api-key"]
        if given != KEY:
            self.send(401, {"error": f"{given} is not a key"})
        return given == KEY

    def send(self, status, body=None, headers=None):
        """Answer in JSON, or with bytes as they are. With the status 0, hang up instead."""
        if not status:
            return
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    with Vendor() as vendor:
        paths = [str(vendor.describe(name, Path(sys.argv[1]))) for name in fixtures.HTTP_DESCRIPTIONS]
        print(f"Wrote {' and '.join(paths)}. The key is {KEY}.", flush=True)
        threading.Event().wait()
