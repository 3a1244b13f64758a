"""Putting right whatever lost its message or its worker. Any number of reconcilers may run."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db import close_old_connections
from django.db.models.functions import Now
from django.utils import timezone

from evaluator.errors import Reason
from leaderboard import unwritable
from leaderboard.accounts import outbox, rates
from leaderboard.jobs import runs
from leaderboard.jobs.models import Job, Worker
from leaderboard.jobs.presence import show_alive
from leaderboard.jobs.waking import is_making_headway, kinds_of_work, wake
from leaderboard.leasing import DATABASE_AWAY
from leaderboard.releases import building
from leaderboard.results import upkeep
from leaderboard.studies import working
from leaderboard.submissions import carrying, mail
from leaderboard.submissions.models import UNFINISHED, Run, State
from leaderboard.trials.models import Trial

logger = logging.getLogger(__name__)

EVERY_SECONDS = 2
# How long a run waits for its class of hardware to come back before it starts over on another.
STRANDED = timedelta(minutes=10)


def reconcile_forever() -> None:
    # A slow mail server or storage must not hold up the runs, or each other.
    threading.Thread(target=_repeat, args=[lambda seconds: send_mail()], name="mail", daemon=True).start()
    threading.Thread(target=_repeat, args=[lambda seconds: tidy()], name="tidy", daemon=True).start()
    # After the database or the whole service has been off, workers get a moment to come back.
    lease = settings.LEASE_SECONDS
    _repeat(lambda seconds: reconcile(leases=seconds > lease / 4, deadlines=seconds > 2 * lease))


def reconcile(*, leases: bool = True, deadlines: bool = True) -> None:
    if leases:
        _take_back_expired_leases()
        building.take_back_expired_leases()
        working.take_back_expired_leases()
    carrying.restore_entries()
    if deadlines:
        _move_stranded_runs()
        _fail_overdue_runs()
        building.fail_overdue_builds()
    if any(kind.waiting().exists() for kind in kinds_of_work()) or upkeep.is_due():
        wake()
    show_alive()


def send_mail() -> None:
    mail.queue_due()
    outbox.send_due()


def tidy() -> None:
    Worker.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()
    Trial.forget_old()
    rates.forget_old_uses()
    building.remove_spent_uploads()


def _repeat(step: Callable[[float], None]) -> None:
    """`step` is told for how many seconds the database has been answering."""
    since = time.monotonic()
    while True:
        try:
            close_old_connections()
            step(time.monotonic() - since)
        except DATABASE_AWAY as error:
            logger.warning("The reconciler could not use the database: %s", unwritable.explain(error) or error)
            since = time.monotonic()
        except Exception as error:
            problem = unwritable.explain(error)
            logger.error("The reconciler failed, and will try again: %s", problem or error, exc_info=not problem)
        time.sleep(EVERY_SECONDS)


def _take_back_expired_leases() -> None:
    expired = Job.expired()
    for pk, run_id in expired.values_list("pk", "run_id"):
        with runs.locked(run_id) as run:
            if job := expired.filter(pk=pk).first():  # its worker may have come back since
                runs.set_back(run, job, Reason.WORKER_LOST)


def _move_stranded_runs() -> None:
    lately = Worker.objects.filter(seen_at__gt=Now() - STRANDED, paused="").values("hardware")
    stranded = Run.objects.filter(state=State.SCORING).exclude(hardware="").exclude(hardware__in=lately)
    for pk in stranded.values_list("pk", flat=True):
        with runs.locked(pk) as run:
            waited = run.deadline and run.deadline - timezone.now() < runs.PATIENCE - STRANDED
            others = Worker.suitable_for(run, on_any_hardware=True).filter(paused="")
            if waited and run.state == State.SCORING and others.exists():
                runs.start_over(run)


def _fail_overdue_runs() -> None:
    """A run that is only waiting its turn, behind the work of a worker that could take it, gets more time."""
    overdue = Run.objects.filter(state__in=UNFINISHED, deadline__lt=timezone.now())
    for pk in overdue.values_list("pk", flat=True):
        with runs.locked(pk) as run:
            if not overdue.filter(pk=pk).exists():
                continue
            if run.state == State.CONFIRM:
                runs.end(run, State.FAILED, Reason.NOT_CONFIRMED)
            elif Worker.suitable_for(
                run, on_any_hardware=True, among=Worker.objects.filter(is_making_headway())
            ).exists():
                run.deadline = timezone.now() + runs.PATIENCE
            else:
                runs.end(run, State.FAILED, Reason.NO_WORKER)
