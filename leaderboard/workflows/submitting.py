"""Putting users' detectors in the queue."""

from collections.abc import Collection
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q

from evaluator.errors import InputError, Reason
from evaluator.packages.spec import Spec
from leaderboard.accounts.models import Team, User
from leaderboard.queue.models import Queue, Worker
from leaderboard.releases.models import Release
from leaderboard.submissions.models import UNFINISHED, Needs, Run, State, Submission, Visibility, belongs_to
from leaderboard.workflows import carrying, managing
from leaderboard.workflows.quotas import check_quota, check_team_quota
from leaderboard.workflows.runs import lifecycle

# What submitting an identical detector again can change, apart from who sees it.
DESCRIBING = ("name", "team", "description", "training_data", "trained_on", "not_trained_on", "family", "licence")
SAME = "The same detector has been submitted before, so this is its result. It cost no quota."


class Entered(NamedTuple):
    """`note` tells the submitter what happened if no new submission was made, and is otherwise empty."""

    run: Run
    note: str = ""


def check_sandbox() -> None:
    """Refuse when workers are running and none has a sandbox. With no worker at all, the run waits for one."""
    problems = list(Worker.alive().values_list("sandbox_problem", flat=True))
    if problems and all(problems):
        raise InputError(f"{Reason.NO_SANDBOX.title} on this server. {Reason.NO_SANDBOX.advice} {problems[0]}")


def enter(submission: Submission, spec: Spec, given: Collection[str]) -> Entered:
    """Save a user's submission and queue it on the current release. `given` names the fields that they filled in.

    A detector that is identical to one that the user can already see there is not run again.
    """
    submission.describe(spec)
    owner = User.objects.get(pk=submission.owner_id or 0)
    with transaction.atomic():  # or a new name could be public for a moment before it is made private
        if known := _enter_identical(submission, owner, given):
            return known
    check_quota(owner, submission.team)
    if spec.needs_sandbox:
        check_sandbox()
    if (
        submission.needs == Needs.GPU
        and Worker.alive().exists()
        and not Worker.objects.filter(queue=Queue.GPU).exists()
    ):
        raise InputError("This detector needs a GPU, and this server has no worker with one.")
    if upload := submission.upload:  # storing it may take minutes, which is too long to hold any lock
        upload.save(str(upload.name), upload.file, save=False)
    try:
        with transaction.atomic():
            # The locks make simultaneous requests take turns.
            User.objects.select_for_update(no_key=True).get(pk=owner.pk)
            team = Team.objects.select_for_update(no_key=True).filter(pk=submission.team_id or 0).first()
            if known := _enter_identical(submission, owner, given):
                return known
            check_quota(owner, team)
            release = current_release()
            _inherit_moderation(submission)
            submission.save()
            return Entered(lifecycle.queue(submission, release))
    finally:
        if upload and submission.pk is None:
            upload.delete(save=False)


def current_release() -> Release:
    if (release := Release.current()) is None:
        raise InputError("No release is current, so there is nothing to score against.")
    return release


def _enter_identical(new: Submission, owner: User, given: Collection[str]) -> Entered | None:
    """Someone else's private entry does not count, or submitting would reveal that it exists."""
    release = current_release()
    stands = release.runs.filter(state__in=[State.RANKED, *UNFINISHED]).values("submission")
    failed_here = release.runs.settled().filter(state=State.FAILED).exclude(reason=Reason.NOT_CONFIRMED.name)
    awaits_a_run = carrying.live_entries().exclude(pk__in=failed_here.values("submission"))
    same = Submission.objects.filter(belongs_to(owner), Q(pk__in=stands) | Q(pk__in=awaits_a_run))
    same = same.filter(fingerprint=new.fingerprint).exclude(visibility=Visibility.WITHDRAWN)
    if own := same.filter(team=new.team).first() or same.first():
        # A team's entry is changed only by naming that team, though it can always be made private.
        is_addressed = own.team in (None, new.team)
        changes = {name: getattr(new, name) for name in DESCRIBING if name in given and is_addressed}
        if not _can_stand_for(own, changes):
            return None
        if is_addressed and own.team != new.team:
            check_team_quota(owner, new.team)
        notes = [SAME, *_update(own, changes)]
        if not is_addressed:
            notes.append(f"It is an entry of {own.team}, and keeps its name and its team.")
        notes += _set_privacy(own, new.visibility, may_publish=is_addressed and own.owner_id == owner.pk)
        if own.hidden_because:
            notes.append("Staff have taken it off the board.")
        if not stands.filter(submission=own).exists():
            carrying.run_again(own, release)
        return Entered(release.runs.filter(submission=own).latest("pk"), " ".join(notes))
    if public := release.runs.listed().filter(submission__fingerprint=new.fingerprint).first():
        return Entered(public, f"{SAME} That entry is public and stays as it is, so none was made in your name.")
    return None


def _can_stand_for(own: Submission, changes: dict[str, Any]) -> bool:
    """Going back to an earlier version, or moving one out of a line of versions or into one, takes a new attempt."""
    moved = Submission(owner=own.owner, name=changes.get("name", own.name), team=changes.get("team", own.team))
    others = (own.versions() | moved.versions()).exclude(pk=own.pk).filter(runs__attempted=True)
    is_moved = (moved.name.casefold(), moved.team) != (own.name.casefold(), own.team)
    return not (others if is_moved else others.filter(pk__gt=own.pk)).exists()


def _update(own: Submission, changes: dict[str, Any]) -> list[str]:
    if all(value == getattr(own, name) for name, value in changes.items()):
        return []
    Submission.objects.filter(pk=own.pk).update(**changes)
    return ["It now has the details that you gave."]


def _set_privacy(own: Submission, visibility: str, *, may_publish: bool) -> list[str]:
    if visibility == own.visibility:
        return []
    if visibility == Visibility.PUBLIC and not may_publish:
        return ["It is still private, and can be published from its page."]
    managing.set_visibility(own, visibility)
    return [f"It is now {Visibility(visibility).label.lower()}."]


def _inherit_moderation(new: Submission) -> None:
    """What staff have said of a detector holds when its owner or its team submits the same one again."""
    theirs = Q(owner=new.owner) | Q(team__in=User.objects.get(pk=new.owner_id or 0).teams.all())
    if before := Submission.objects.filter(theirs, fingerprint=new.fingerprint).first():
        new.flag, new.hidden_because = before.flag, before.hidden_because
