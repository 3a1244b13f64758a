"""What owners can do to a submission once it is in."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from evaluator.errors import InputError
from leaderboard.submissions.models import (
    UNFINISHED,
    Run,
    State,
    Submission,
    Visibility,
    belongs_to,
    sees_every_submission,
)
from leaderboard.workflows.runs import lifecycle

ACTIONS = ("confirm", "cancel", "publish", "withdraw")


def own_runs(user: Any) -> QuerySet[Run]:
    own = Run.objects.filter(belongs_to(user, "submission__"))
    return own.select_related("submission__team", "release").defer("log", "staff_log")


def run_of(user: Any, pk: int, run: str = "", *, to_change: bool = False) -> Run:
    """The run named, or else the submission's latest. Only its owner, its team and staff learn that it exists."""
    visible = Submission.objects.all()
    if not (user.has_perm("submissions.change_submission") if to_change else sees_every_submission(user)):
        visible = visible.filter(belongs_to(user))
    runs = get_object_or_404(visible, pk=pk).runs.select_related("release")
    return get_object_or_404((runs.filter(pk=run[:18]) if run.isdecimal() else runs)[:1])


def act(user: Any, run: Run, action: str) -> None:
    """Confirm, cancel, publish or withdraw a run's submission.

    One that a publish has overtaken has a run on each release, and its owner answers for both at once.
    """
    submission = run.submission
    unfinished = submission.runs.filter(state__in=UNFINISHED)
    if action == "confirm":
        for each in unfinished:
            lifecycle.confirm(each)
    elif action == "cancel":
        for each in [run] if submission.runs.filter(state=State.RANKED).exists() else unfinished:
            lifecycle.cancel(each)
    elif not Submission.objects.filter(belongs_to(user), pk=submission.pk).exists():
        raise InputError(f"Only its owner or its team can {action} a submission.")
    elif action == "publish":
        set_visibility(submission, Visibility.PUBLIC)
    else:
        set_visibility(submission, Visibility.WITHDRAWN)
        for each in unfinished:
            lifecycle.cancel(each)


def set_visibility(submission: Submission, visibility: str) -> None:
    with transaction.atomic():
        now = Submission.objects.select_for_update(no_key=True).get(pk=submission.pk)
        if now.visibility == Visibility.WITHDRAWN != visibility:
            raise InputError("A withdrawn submission cannot be published again.")
        if now.visibility == Visibility.PUBLIC != visibility and now.runs.filter(state=State.RANKED).exists():
            now.taken_down = True
        now.visibility = visibility
        now.save(update_fields=["visibility", "taken_down"])
