"""Putting users' detectors in the queue."""

from collections.abc import Collection
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q

from evaluator.errors import InputError, Reason
from evaluator.packages.spec import Spec
from leaderboard.accounts.models import Team, User
from leaderboard.jobs import runs
from leaderboard.jobs.models import Queue, Worker
from leaderboard.releases.models import Edition, Release
from leaderboard.submissions import carrying, managing
from leaderboard.submissions.models import UNFINISHED, Needs, Run, State, Submission, Visibility, belongs_to
from leaderboard.submissions.quotas import check_quota

# What submitting an identical detector again can change, apart from who sees it.
DESCRIBING = ("name", "team", "description", "training_data", "trained_on", "family", "licence")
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
            release = _current_release()
            submission.save()
            return Entered(runs.queue(submission, release))
    finally:
        if upload and submission.pk is None:
            upload.delete(save=False)


def _current_release() -> Release:
    if (release := Release.current()) is None:
        raise InputError("No release is current, so there is nothing to score against.")
    return release


def _enter_identical(new: Submission, owner: User, given: Collection[str]) -> Entered | None:
    """Someone else's private entry does not count, or submitting would reveal that it exists."""
    release = _current_release()
    stands = release.runs.filter(state__in=[State.RANKED, *UNFINISHED]).values("submission")
    awaits_a_run = carrying.live_entries().exclude(pk__in=release.runs.settled().values("submission"))
    same = Submission.objects.filter(belongs_to(owner), Q(pk__in=stands) | Q(pk__in=awaits_a_run))
    same = same.filter(fingerprint=new.fingerprint).exclude(visibility=Visibility.WITHDRAWN)
    if own := same.filter(team=new.team).first() or same.filter(team=None).first():
        changes = {name: getattr(new, name) for name in DESCRIBING if name in given}
        return _update(own, changes, new.visibility, release) if _can_stand_for(own, changes) else None
    if public := release.runs.listed().filter(submission__fingerprint=new.fingerprint).first():
        return Entered(public, f"{SAME} That entry is public and stays as it is, so none was made in your name.")
    return None


def _can_stand_for(own: Submission, changes: dict[str, object]) -> bool:
    """Going back to an earlier version, or moving one out from among the others, takes a new attempt."""
    others = own.versions().exclude(pk=own.pk).filter(runs__attempted=True)
    is_moved = str(changes.get("name", own.name)).casefold() != own.name.casefold() or (
        changes.get("team", own.team) != own.team
    )
    return not (others if is_moved else others.filter(pk__gt=own.pk)).exists()


def _update(own: Submission, changes: dict[str, object], visibility: str, release: Release) -> Entered:
    changes = {name: value for name, value in changes.items() if value != getattr(own, name)}
    note = f"{SAME} It now has the details that you gave." if changes else SAME
    with transaction.atomic():
        if visibility != own.visibility:
            managing.set_visibility(own, visibility)
            note += f" It is now {Visibility(visibility).label.lower()}."
        if changes:
            Submission.objects.filter(pk=own.pk).update(**changes)
            Edition.renew()
        if not release.runs.settled().filter(submission=own).exists():  # the platform failed it
            carrying.run_again(own, release)
    return Entered(release.runs.filter(submission=own).latest("pk"), note)
