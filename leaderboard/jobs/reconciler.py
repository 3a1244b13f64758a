"""Putting right whatever lost its message or its worker. Any number of reconcilers may run."""

import logging
import time
from datetime import timedelta
from functools import reduce
from operator import or_

from django.conf import settings
from django.db import DatabaseError, close_old_connections
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from evaluator.errors import Reason
from leaderboard.accounts import rates
from leaderboard.celery import wake
from leaderboard.jobs import runs
from leaderboard.jobs.models import Job, Worker
from leaderboard.releases import building
from leaderboard.releases.models import Build
from leaderboard.results import upkeep
from leaderboard.studies import working
from leaderboard.studies.models import Study
from leaderboard.submissions import mail
from leaderboard.submissions.models import UNFINISHED, Run, State
from leaderboard.trials.models import Trial

logger = logging.getLogger(__name__)

EVERY_SECONDS = 2
WORK = (Job, Build, Study)


def reconcile_forever() -> None:
    started = time.monotonic()
    while True:
        try:
            close_old_connections()
            # After the whole service has been off, workers get a moment to come back before deadlines apply.
            reconcile(deadlines=time.monotonic() - started > 2 * settings.LEASE_SECONDS)
        except DatabaseError as error:
            logger.warning("The reconciler could not reach the database: %s", error)
        time.sleep(EVERY_SECONDS)


def reconcile(*, deadlines: bool = True) -> None:
    _take_back_expired_leases()
    building.take_back_expired_leases()
    working.take_back_expired_leases()
    if deadlines:
        _fail_overdue_runs()
        building.fail_overdue_builds()
    _wake_idle_workers()
    Worker.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()
    Trial.forget_old()
    rates.forget_old_uses()
    mail.send_due()


def _take_back_expired_leases() -> None:
    expired = Job.expired()
    for pk, run_id in expired.values_list("pk", "run_id"):
        with runs.locked(run_id) as run:
            if job := expired.filter(pk=pk).first():  # its worker may have come back since
                runs.set_back(run, job, Reason.WORKER_LOST)


def _fail_overdue_runs() -> None:
    """A run that is only waiting its turn, behind the work of a worker that could take it, gets more time."""
    overdue = Run.objects.filter(state__in=UNFINISHED, deadline__lt=timezone.now())
    for pk in overdue.values_list("pk", flat=True):
        with runs.locked(pk) as run:
            if not overdue.filter(pk=pk).exists():
                continue
            if run.state == State.CONFIRM:
                runs.end(run, State.FAILED, Reason.NOT_CONFIRMED)
            elif Worker.suitable_for(run).filter(_is_busy()).exists():
                run.deadline = timezone.now() + runs.PATIENCE
            else:
                runs.end(run, State.FAILED, Reason.NO_WORKER)


def _is_busy() -> Q:
    return reduce(or_, (Q(name__in=kind.leased().values("worker")) for kind in WORK))


def _wake_idle_workers() -> None:
    """A busy worker looks for more work by itself, so messages cannot pile up behind a long run."""
    if any(kind.waiting().exists() for kind in WORK) or upkeep.is_due():
        for _ in range(Worker.alive().exclude(_is_busy()).count()):
            wake()
