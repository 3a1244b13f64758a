"""Celery's side of a worker."""

from functools import cache
from typing import Any

from celery import signals
from django.db import close_old_connections

from leaderboard.celery import TRIAL_TASK, WORK_TASK, app
from leaderboard.jobs.models import Queue
from leaderboard.jobs.worker import JobRunner
from leaderboard.trials.worker import TrialRunner


@cache
def runner() -> Any:
    return TrialRunner() if app.conf.detectboard_queue == Queue.TRIALS else JobRunner()


@app.task(name=WORK_TASK)
def work() -> None:
    close_old_connections()
    runner().drain()


@app.task(name=TRIAL_TASK)
def trial(pk: str, text: str) -> None:
    close_old_connections()
    runner().answer(pk, text)


@signals.worker_init.connect
def _start(**_: Any) -> None:
    runner().start_heartbeat()


@signals.worker_shutting_down.connect
def _stop(**_: Any) -> None:
    runner().stopping.set()


@signals.worker_shutdown.connect
def _sign_off(**_: Any) -> None:
    runner().sign_off()
