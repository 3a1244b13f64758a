"""Commands that run the service."""

import os
import warnings
from typing import Annotated, Literal

import typer


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1.")] = 8000,
    release: Annotated[Literal["starter", "hc3"] | None, typer.Option(help="Build and publish this one first.")] = None,
) -> None:
    """Run the site, workers and the reconciler. An empty DETECTBOARD_HOME gets the starter release."""
    from leaderboard.hosting import serve

    serve.serve(port, release)


def worker(
    queue: Annotated[Literal["runs", "trials"], typer.Option(help="trials answers the Try a text page.")] = "runs",
) -> None:
    """Run one more worker for a deployment."""
    from leaderboard.hosting.startup import setup

    setup()
    from leaderboard.celery import QUEUES, app

    warnings.filterwarnings("ignore", "You're running the worker with superuser")  # the worker says so in one line
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--hostname", f"{os.getpid()}@%h"]
    app.conf.detectboard_queue = queue
    app.start(["--quiet", "worker", "--queues", QUEUES[queue], *options])


def reconciler() -> None:
    """Run the loop that re-sends work which lost its message or its worker."""
    from leaderboard.hosting.startup import setup

    setup()
    from leaderboard.jobs.reconciler import reconcile_forever

    reconcile_forever()


def manage(context: typer.Context) -> None:
    """Run one of Django's commands, such as `changepassword admin`."""
    from leaderboard.hosting import startup

    startup.manage(context.args)
