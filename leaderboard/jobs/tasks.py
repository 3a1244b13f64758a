"""Celery's side of a worker."""

import logging
from functools import cache
from typing import Any

from celery import signals
from django.db import close_old_connections

from leaderboard.celery import TRIAL_TASK, WORK_TASK, app, send_wake_up
from leaderboard.jobs.worker import JobRunner
from leaderboard.leasing import DATABASE_AWAY
from leaderboard.trials.worker import TrialRunner

logger = logging.getLogger(__name__)


@cache
def runner() -> Any:
    return TrialRunner() if app.conf.detectboard_trials else JobRunner()


@app.task(name=WORK_TASK)
def work() -> None:
    close_old_connections()
    try:
        runner().drain()
    except DATABASE_AWAY as error:  # the reconciler wakes it again
        logger.warning("The worker could not reach the database: %s", error)


@app.task(name=TRIAL_TASK)
def trial(pk: str, encrypted: str) -> None:
    close_old_connections()
    runner().answer(pk, encrypted)


@signals.worker_init.connect
def _start(**_: Any) -> None:
    runner().start_heartbeat()


@signals.worker_ready.connect
def _look_for_work(**_: Any) -> None:
    if not app.conf.detectboard_trials:
        send_wake_up(runner().worker.queue)


@signals.worker_shutting_down.connect
def _stop(**_: Any) -> None:
    runner().stopping.set()


@signals.worker_shutdown.connect
def _sign_off(**_: Any) -> None:
    runner().sign_off()
