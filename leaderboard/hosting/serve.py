"""`detectboard serve`: the web server, workers and the reconciler, on one machine."""

import fcntl
import os
import socket
import sys

from evaluator.errors import InputError
from evaluator.sandbox import devices
from leaderboard.home import home
from leaderboard.hosting.startup import open_deployment
from leaderboard.hosting.supervisor import supervise

HOST = "127.0.0.1"
PYTHON = [sys.executable, "-P", "-m"]


def serve(port: int, recipe: str | None) -> None:
    with (home() / "serve.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Detectboard is already serving from {home()}.") from None
        try:
            listener = socket.create_server((HOST, port))
        except OSError as error:
            raise InputError(f"Port {port} cannot be used ({error.strerror}). Choose another with --port.") from None
        with listener:
            prepare(recipe)
            os.environ["DETECTBOARD_LOCAL_URL"] = address = f"http://{HOST}:{listener.getsockname()[1]}"
            print(f"Detectboard is at {address}/ and keeps its data in {home()}.")
            print("Press Ctrl-C to stop.", flush=True)
            supervise(_commands(listener.fileno()), {"web server": [listener.fileno()]})


def prepare(recipe: str | None) -> None:
    open_deployment()
    from django.db import connections

    from leaderboard.hosting import first_start

    first_start.ensure_board(recipe, print)
    if password := first_start.ensure_admin():
        print(f"Sign in as {first_start.ADMIN} with the password {password} (it is not shown again).")
    connections.close_all()


def web_command(bind: str, processes: int) -> list[str]:
    command = [*PYTHON, "gunicorn", "leaderboard.wsgi", "--bind", bind, "--workers", str(processes), "--threads", "4"]
    command += ["--preload", "--graceful-timeout", "3", "--log-level", "warning", "--no-control-socket"]
    return [*command, "--config", "python:leaderboard.hosting"]  # not a gunicorn.conf.py that happens to be here


def _commands(listener: int) -> dict[str, list[str]]:
    worker = [*PYTHON, "leaderboard", "worker"]
    on_gpus = {f"worker on {gpu.uuid}": [*worker, "--gpu", gpu.uuid] for gpu in devices.visible_gpus()}
    return {
        "web server": web_command(f"fd://{listener}", 2),
        **(on_gpus or {"worker": worker}),
        "worker for trials": [*worker, "--queue", "trials", "--gpu", "none"],
        "reconciler": [*PYTHON, "leaderboard", "reconciler"],
    }
