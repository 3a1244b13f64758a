"""Putting right whatever lost its message or its worker. Any number of reconcilers may run."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db import close_old_connections
from django.db.models.functions import Now

from leaderboard import unwritable
from leaderboard.accounts import outbox, rates
from leaderboard.queue.base_worker import show_alive
from leaderboard.queue.leases import DATABASE_AWAY
from leaderboard.queue.models import Worker
from leaderboard.queue.waking import wake
from leaderboard.trials.models import Trial
from leaderboard.workflows import builds, carrying, erasing, notifications, shared_tasks
from leaderboard.workflows.handlers import HANDLERS
from leaderboard.workflows.private_tests.requests import Tidier

logger = logging.getLogger(__name__)

EVERY_SECONDS = 2

_private_tests = Tidier()


def reconcile_forever() -> None:
    # A slow mail server or storage must not hold up the runs, or each other.
    threading.Thread(target=_repeat, args=[lambda seconds: send_mail()], name="mail", daemon=True).start()
    threading.Thread(target=_repeat, args=[lambda seconds: tidy()], name="tidy", daemon=True).start()
    # After the database or the whole service has been off, workers get a moment to come back.
    lease = settings.LEASE_SECONDS
    _repeat(lambda seconds: reconcile(leases=seconds > lease / 4, deadlines=seconds > 2 * lease))


def reconcile(*, leases: bool = True, deadlines: bool = True) -> None:
    """Recover lost work and enforce deadlines, as far as asked, and then wake idle workers if there is work."""
    for handler in HANDLERS if leases else ():
        handler.recover_lost_work()
    carrying.restore_entries()
    shared_tasks.finish_due()
    for handler in HANDLERS if deadlines else ():
        handler.enforce_deadlines()
    if any(handler.has_work() for handler in HANDLERS):
        wake()
    show_alive()


def send_mail() -> None:
    notifications.queue_due()
    outbox.send_due()


def tidy() -> None:
    Worker.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()
    Trial.forget_old()
    rates.forget_old_uses()
    builds.remove_spent_uploads()
    erasing.remove_uploads()
    _private_tests.tidy()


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
