"""The queues at a glance, for staff and for monitoring."""

from typing import NamedTuple

from django.db.models import Count, Min
from django.utils import timezone

from leaderboard.jobs.models import Job
from leaderboard.submissions.models import Needs


class QueueState(NamedTuple):
    needs: str
    label: str
    runs: int
    waiting: int
    longest_wait: float


def queues() -> list[QueueState]:
    rows = Job.waiting().values_list("run__submission__needs")
    totals = {
        needs: rest for needs, *rest in rows.annotate(Count("run", distinct=True), Count("pk"), Min("not_before"))
    }
    now, states = timezone.now(), []
    for needs, label in Needs.choices:
        runs, jobs, oldest = totals.get(needs, (0, 0, now))
        states.append(QueueState(needs, str(label), runs, jobs, max(0, (now - oldest).total_seconds())))
    return states
