"""Telling workers that there is work."""

from functools import reduce
from operator import or_

from django.apps import apps
from django.db.models import Q

from leaderboard.celery import send_wake_up
from leaderboard.jobs.models import Worker
from leaderboard.leasing import Leasable


def kinds_of_work() -> list[type[Leasable]]:
    return [model for model in apps.get_models() if issubclass(model, Leasable)]


def is_busy() -> Q:
    return reduce(or_, (Q(name__in=kind.leased().values("worker")) for kind in kinds_of_work()))


def wake() -> None:
    """One message for each idle worker. A busy one looks for more by itself, so none pile up behind a long run."""
    for queue in Worker.alive().exclude(is_busy()).values_list("queue", flat=True):
        if not send_wake_up(queue):
            return
