"""Celery's side of a worker."""

import logging
from functools import cache
from typing import Any

from celery import signals
from django.db import close_old_connections

from leaderboard.queue.broker import WORK_TASK, app, send_wake_up
from leaderboard.queue.leases import DATABASE_AWAY
from leaderboard.queue.worker import QueueWorker
from leaderboard.trials.messages import TRIAL_TASK
from leaderboard.workflows.handlers import HANDLERS
from leaderboard.workflows.trials.worker import TrialWorker

logger = logging.getLogger(__name__)


@cache
def this_worker() -> Any:
    return TrialWorker() if app.conf.detectboard_trials else QueueWorker(HANDLERS)


@app.task(name=WORK_TASK)
def work() -> None:
    close_old_connections()
    try:
        this_worker().drain()
    except DATABASE_AWAY as error:  # the reconciler wakes it again
        logger.warning("The worker could not reach the database: %s", error)


@app.task(name=TRIAL_TASK)
def trial(pk: str, encrypted: str) -> None:
    close_old_connections()
    this_worker().answer(pk, encrypted)


@signals.worker_init.connect
def _start(**_: Any) -> None:
    this_worker().start_heartbeat()


@signals.worker_ready.connect
def _look_for_work(**_: Any) -> None:
    if app.conf.detectboard_trials:
        this_worker().start_explaining()
    else:
        this_worker().scorers.prepare_spare()
        send_wake_up(this_worker().record.queue)


@signals.worker_shutting_down.connect
def _stop(**_: Any) -> None:
    this_worker().stopping.set()


@signals.worker_shutdown.connect
def _sign_off(**_: Any) -> None:
    this_worker().sign_off()
