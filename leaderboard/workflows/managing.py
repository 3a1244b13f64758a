"""What owners can do to a submission once it is in."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from evaluator.errors import InputError
from leaderboard.releases.models import Release
from leaderboard.results.finals import CONTENDING, is_final
from leaderboard.submissions.models import (
    UNFINISHED,
    Run,
    State,
    Submission,
    Visibility,
    belongs_to,
    sees_every_submission,
)
from leaderboard.workflows import admission, versioning
from leaderboard.workflows.runs import lifecycle

ACTIONS = ("confirm", "cancel", "publish", "withdraw", "pick")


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
    """Confirm, cancel, publish or withdraw a run's submission, or pick it as a final entry.

    One that a publish has overtaken has a run on each release, and its owner answers for both at once. An action
    that would change nothing is refused.
    """
    submission = run.submission
    unfinished = submission.runs.filter(state__in=UNFINISHED)
    # Any of these could change which entry is final. Staff can still cancel a run that holds up the reveal.
    if run.release.phase == "closed" and not (action == "cancel" and user.has_perm("submissions.change_submission")):
        raise InputError(f"{run.release} has closed, so its entries stay as they are until its board is final.")
    if action == "confirm":
        if not sum(map(lifecycle.confirm, unfinished)):
            raise InputError(f"There is nothing to confirm. Its run's state is: {run.state}.")
    elif action == "cancel":
        runs = [run] if submission.runs.filter(state=State.RANKED).exists() else unfinished
        if not sum(map(lifecycle.cancel, runs)):
            raise InputError(f"There is nothing to cancel. Its run's state is: {run.state}.")
    elif not Submission.objects.filter(belongs_to(user), pk=submission.pk).exists():
        raise InputError(f"Only its owner or its team can {action} a submission.")
    elif action == "pick":
        _pick(run)
    elif submission.visibility == (Visibility.PUBLIC if action == "publish" else Visibility.WITHDRAWN):
        raise InputError(f"It is {submission.visibility} already.")
    elif action == "publish":
        set_visibility(submission, Visibility.PUBLIC)
    else:
        withdraw(submission)


def replacement_by(run: Run) -> str:
    """Warn of the row that a run will replace once it is scored or published, if there is one."""
    if run.state not in CONTENDING or run.submission.visibility == Visibility.WITHDRAWN:
        return ""
    row = versioning.row_replaced_by(run.submission, run.release)
    return versioning.replacement_warning(row) if row else ""


def withdraw(submission: Submission) -> None:
    set_visibility(submission, Visibility.WITHDRAWN)
    for run in submission.runs.filter(state__in=UNFINISHED):
        lifecycle.cancel(run)


def _pick(run: Run) -> None:
    """Make a run the final entry of its team, or of its owner alone."""
    if not run.release.is_task:
        raise InputError("Only a shared task has final entries.")
    if run.state not in CONTENDING:
        raise InputError("A run that failed or was cancelled cannot be a final entry.")
    if run.submission.visibility != Visibility.PUBLIC:
        raise InputError(f"A final entry is public, and this one is {run.submission.visibility}.")
    with transaction.atomic():
        admission.check_open(Release.objects.select_for_update(no_key=True).get(pk=run.release_id))
        if run.picked_at and is_final(run):
            raise InputError("It has been picked as the final entry already.")
        Run.objects.filter(pk=run.pk).update(picked_at=timezone.now())


def set_visibility(submission: Submission, visibility: str) -> None:
    with transaction.atomic():
        now = Submission.objects.select_for_update(no_key=True).get(pk=submission.pk)
        if now.visibility == Visibility.WITHDRAWN != visibility:
            raise InputError("A withdrawn submission cannot be published again.")
        if now.visibility == Visibility.PUBLIC != visibility and now.runs.filter(state=State.RANKED).exists():
            now.taken_down = True
        now.visibility = visibility
        now.save(update_fields=["visibility", "taken_down"])
