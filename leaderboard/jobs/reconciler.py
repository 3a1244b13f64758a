"""Putting right whatever lost its message or its worker. Any number of reconcilers may run."""

import logging
import time
from datetime import timedelta

from django.db import DatabaseError, close_old_connections
from django.db.models.functions import Now
from django.utils import timezone

from evaluator.errors import Reason
from leaderboard.celery import wake
from leaderboard.jobs import runs
from leaderboard.jobs.models import Job, Worker
from leaderboard.submissions.models import UNFINISHED, Run, State

logger = logging.getLogger(__name__)

EVERY_SECONDS = 2


def reconcile_forever() -> None:
    while True:
        try:
            close_old_connections()
            reconcile()
        except DatabaseError as error:
            logger.warning("The reconciler could not reach the database: %s", error)
        time.sleep(EVERY_SECONDS)


def reconcile() -> None:
    _take_back_expired_leases()
    _fail_overdue_runs()
    _wake_idle_workers()
    Worker.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()


def _take_back_expired_leases() -> None:
    expired = Job.leased().filter(leased_until__lt=Now())
    for pk, run_id in expired.values_list("pk", "run_id"):
        with runs.locked(run_id) as run:
            if job := expired.filter(pk=pk).first():  # its worker may have come back since
                runs.set_back(run, job, Reason.WORKER_LOST)


def _fail_overdue_runs() -> None:
    # A run that a worker holds is bounded by its lease instead.
    overdue = Run.objects.filter(state__in=UNFINISHED, deadline__lt=timezone.now()).exclude(
        pk__in=Job.leased().values("run")
    )
    for pk in overdue.values_list("pk", flat=True):
        with runs.locked(pk) as run:
            if overdue.filter(pk=pk).exists():
                runs.end(run, State.FAILED, Reason.NOT_CONFIRMED if run.state == State.CONFIRM else Reason.NO_WORKER)


def _wake_idle_workers() -> None:
    """A busy worker looks for more work by itself, so messages cannot pile up behind a long run."""
    if Job.waiting().exists():
        for _ in range(Worker.alive().exclude(name__in=Job.leased().values("worker")).count()):
            wake()
