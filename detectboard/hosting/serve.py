"""`detectboard serve`: the web server, workers and the reconciler, on one machine."""

import fcntl
import os
import socket
import sys

from django.conf import settings

from detectboard.hosting.gpus import working_gpus
from detectboard.hosting.supervisor import supervise
from evaluator.errors import InputError
from evaluator.sandbox import devices
from leaderboard.home import home
from leaderboard.startup import open_deployment, setup
from leaderboard.unwritable import require_writable_home

HOST = "127.0.0.1"
IN_MEMORY = "/dev/shm"
PYTHON = [sys.executable, "-P", "-m"]


def serve(port: int, recipe: str | None) -> None:
    """Run the whole service until it is told to stop. The port is taken first, so that a clash is reported at once."""
    require_writable_home()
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
            address = f"http://{HOST}:{listener.getsockname()[1]}"
            os.environ["DETECTBOARD_LOCAL_URL"] = address
            print(f"Detectboard is at {address}/ and keeps its data in {home()}.")
            if settings.PUBLIC_URL:
                print(f"Its links lead to {settings.PUBLIC_URL}/, which your proxy must pass on to it.")
            print("Press Ctrl-C to stop.", flush=True)
            supervise(_commands(listener.fileno()), pass_fds={"web server": [listener.fileno()]})


def upgrade() -> None:
    """Bring the database up to date, with whatever an earlier version left unstored."""
    open_deployment()
    from leaderboard.workflows import first_start

    first_start.count_slices()


def prepare(recipe: str | None) -> None:
    """Bring the database up to date, and make sure that there is a release and an admin."""
    upgrade()
    from django.db import connections

    from leaderboard.workflows import first_start

    first_start.ensure_board(recipe, print)
    if password := first_start.ensure_admin():
        print(f"Sign in as {first_start.ADMIN} with the password {password} (it is not shown again).")
    connections.close_all()


def web_command(bind: str, processes: int) -> list[str]:
    """Return the command that serves the site with gunicorn."""
    setup()  # so that a bad setting is reported in one line, and not by gunicorn
    command = [*PYTHON, "gunicorn", "leaderboard.wsgi", "--bind", bind, "--workers", str(processes), "--threads", "4"]
    command += ["--preload", "--graceful-timeout", "3", "--log-level", "warning", "--no-control-socket"]
    if os.access(IN_MEMORY, os.W_OK):  # its processes need a temporary file each, even when the disk is full
        command += ["--worker-tmp-dir", IN_MEMORY]
    return [*command, "--config", "python:detectboard.hosting"]  # not a gunicorn.conf.py that happens to be here


def _commands(listener: int) -> dict[str, list[str]]:
    """Return the command of each of the service's processes, by name. Each working GPU gets a worker."""
    worker = [*PYTHON, "detectboard", "worker"]
    gpus = working_gpus(devices.visible_gpus())
    on_gpus = {f"worker on GPU {gpu.number}": [*worker, "--gpu", gpu.uuid] for gpu in gpus}
    return {
        "web server": web_command(f"fd://{listener}", processes=2),
        **(on_gpus or {"worker": [*worker, "--gpu", "none"]}),
        "worker for trials": [*worker, "--queue", "trials", "--gpu", "none"],
        "reconciler": [*PYTHON, "detectboard", "reconciler"],
    }
