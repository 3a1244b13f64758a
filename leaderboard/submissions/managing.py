"""What owners and staff can do to a submission once it is in."""

from typing import Any

from django.contrib.admin.models import CHANGE, LogEntry
from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from evaluator.errors import InputError
from leaderboard.jobs import runs
from leaderboard.releases.models import Edition
from leaderboard.submissions.models import UNFINISHED, Run, Submission, Visibility, belongs_to

ACTIONS = ("confirm", "cancel", "publish", "withdraw")


def own_runs(user: Any) -> QuerySet[Run]:
    own = Run.objects.filter(belongs_to(user, "submission__"))
    return own.select_related("submission__team", "release").defer("log", "staff_log")


def run_of(user: Any, pk: int, run: str = "", *, to_change: bool = False) -> Run:
    """The run named, or else the submission's latest. Only its owner, its team and staff learn that it exists."""
    visible = Submission.objects.all()
    if not user.has_perm(f"submissions.{'change' if to_change else 'view'}_submission"):
        visible = visible.filter(belongs_to(user))
    found = get_object_or_404(visible, pk=pk).runs.select_related("release")
    return get_object_or_404((found.filter(pk=run[:18]) if run.isdecimal() else found)[:1])


def act(user: Any, run: Run, action: str) -> None:
    submission = Submission.objects.filter(pk=run.submission_id)
    if action in ("confirm", "cancel"):
        (runs.confirm if action == "confirm" else runs.cancel)(run)
    elif not submission.filter(belongs_to(user)).exists():
        raise InputError(f"Only its owner or its team can {action} a submission.")
    elif action == "publish":
        if not _change(submission.exclude(visibility=Visibility.WITHDRAWN), visibility=Visibility.PUBLIC):
            raise InputError("A withdrawn submission cannot be published again.")
    else:
        _change(submission, visibility=Visibility.WITHDRAWN)
        for unfinished in run.submission.runs.filter(state__in=UNFINISHED):
            runs.cancel(unfinished)


def moderate(submission: Submission, user: Any, flag: str, hidden_because: str) -> None:
    """Recorded in the admin's history of the submission."""
    one = Submission.objects.filter(pk=submission.pk)
    what = f"Flagged: {flag}" if flag else f"Hidden: {hidden_because}" if hidden_because else "Cleared."
    with transaction.atomic():
        LogEntry.objects.log_actions(user.pk, one, CHANGE, what)
        _change(one, flag=flag, hidden_because=hidden_because)


def _change(submissions: QuerySet[Submission], **fields: str) -> int:
    with transaction.atomic():
        changed = submissions.update(**fields)
        Edition.renew()
    return changed
