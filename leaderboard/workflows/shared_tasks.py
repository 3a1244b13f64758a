"""The end of a shared task: it closes, the runs that it accepted finish, and its board is revealed and frozen."""

from contextlib import suppress

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from evaluator.errors import InputError
from leaderboard.releases.models import Release
from leaderboard.submissions.models import UNFINISHED, State, Submission
from leaderboard.workflows import carrying, publishing
from leaderboard.workflows.runs import lifecycle


def close(task: Release) -> None:
    """Bring an open task's deadline forward to now."""
    with transaction.atomic():
        if Release.objects.select_for_update(no_key=True).get(pk=task.pk).phase != "open":
            raise InputError(f"{task} is not open.")
        Release.objects.filter(pk=task.pk).update(closes_at=timezone.now())


def awaited(task: Release) -> QuerySet[Submission]:
    """Return the submissions that a closed task waits for: those under way, and entrants' that will be run again."""
    under_way = task.runs.filter(state__in=UNFINISHED).values("submission")
    to_be_retried = carrying.task_entries(task).exclude(owner=None)
    to_be_retried = to_be_retried.exclude(pk__in=task.runs.settled().values("submission"))
    return Submission.objects.filter(Q(pk__in=under_way) | Q(pk__in=to_be_retried))


def finish_due() -> None:
    """Reveal and freeze each task that is past its deadline and waits for nothing."""
    for task in Release.unfinished_tasks().filter(closes_at__lte=timezone.now()):
        # Nobody may cancel any more, so there is nothing left to decide, and one entrant must not hold up the rest.
        for run in task.runs.filter(state=State.CONFIRM):
            lifecycle.confirm(run)
        if not awaited(task).exists():
            _finish(task)


def _finish(task: Release) -> None:
    # InputError: its deadline has just been extended, or another reconciler has finished it.
    with suppress(InputError), transaction.atomic():
        publishing.lock_releases()  # a submission that beat the deadline holds its task's lock until it is saved
        if not awaited(task).exists():
            publishing.retire(task)
