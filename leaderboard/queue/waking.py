"""Telling workers that there is work."""

from datetime import timedelta
from functools import reduce
from operator import or_

from django.db.models import Q
from django.db.models.functions import Now

from leaderboard.queue.broker import send_wake_up
from leaderboard.queue.models import Worker, kinds_of_work


def is_busy() -> Q:
    """Match the workers that hold a lease."""
    return reduce(or_, (Q(name__in=kind.leased().values("worker")) for kind in kinds_of_work()))


def is_making_headway() -> Q:
    """Match the workers that are getting through a backlog, though they hold no lease between jobs, or in a restart."""
    return is_busy() | Q(worked_at__gt=Now() - timedelta(minutes=10))


def wake() -> None:
    """Send one message for each idle worker. A busy one looks for more by itself, so none pile up behind it."""
    for queue in Worker.alive().exclude(is_busy()).values_list("queue", flat=True):
        if not send_wake_up(queue):
            return
