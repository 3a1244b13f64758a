"""Commands that run the service."""

import os
import warnings
from typing import Annotated, Literal

import typer

ShippedRelease = Annotated[Literal["starter", "hc3"] | None, typer.Option(help="Build and publish this one first.")]


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1.")] = 8000,
    release: ShippedRelease = None,
) -> None:
    """Run the site, workers and the reconciler. An empty DETECTBOARD_HOME gets the starter release."""
    from detectboard.hosting import serve

    serve.serve(port, release)


def setup(
    release: ShippedRelease = None,
    empty: Annotated[bool, typer.Option("--empty", help="Make no admin and no release.")] = False,
) -> None:
    """Bring the database up to date. An empty one also gets an admin and the starter release."""
    from detectboard.hosting import serve

    if empty:
        serve.upgrade()
    else:
        serve.prepare(release)


def web(
    bind: Annotated[str, typer.Option(help="The address and port to listen on.")] = "127.0.0.1:8000",
    processes: Annotated[int, typer.Option(min=1, help="About one for each core.")] = 2,
) -> None:
    """Run the site alone."""
    from detectboard.hosting.serve import web_command

    command = web_command(bind, processes)
    os.execv(command[0], command)


def worker(
    queue: Annotated[Literal["runs", "trials"], typer.Option(help="trials answers the Try a text page.")] = "runs",
    gpu: Annotated[
        str, typer.Option(help="The one GPU to use: its number or UUID, first, none, or auto: the first if it works.")
    ] = "auto",
) -> None:
    """Run one more worker for a deployment."""
    from detectboard.hosting.gpus import proven_gpu
    from evaluator.sandbox import devices
    from leaderboard.startup import setup
    from leaderboard.unwritable import require_writable_home

    require_writable_home()
    setup()
    devices.use_only(proven_gpu(gpu))
    from leaderboard.workflows.tasks import app

    app.conf.detectboard_trials = queue == "trials"
    runs_queue = "gpu" if devices.visible_gpus() else "cpu"
    name = "trials" if queue == "trials" else runs_queue
    warnings.filterwarnings("ignore", "You're running the worker with superuser")  # the worker says so in one line
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--hostname", f"{os.getpid()}@%h"]
    app.start(["--quiet", "worker", "--queues", name, *options])


def reconciler() -> None:
    """Run the scheduler: the loop that re-sends work which lost its message or its worker, and sends mail."""
    from leaderboard.startup import setup

    setup()
    from leaderboard.workflows.reconciler import reconcile_forever

    reconcile_forever()


def manage(context: typer.Context) -> None:
    """Run one of Django's commands, such as `changepassword admin`."""
    from leaderboard import startup

    startup.manage(context.args)
