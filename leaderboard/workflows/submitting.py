"""Putting users' detectors in the queue."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Q

from evaluator.errors import InputError, Reason
from evaluator.packages.spec import Spec
from leaderboard.accounts.models import Team, User
from leaderboard.queue.models import Queue, Worker
from leaderboard.releases.models import Release
from leaderboard.submissions.models import Needs, Submission
from leaderboard.workflows import admission
from leaderboard.workflows.quotas import check_quota
from leaderboard.workflows.resubmitting import Entered, enter_identical
from leaderboard.workflows.runs import lifecycle
from leaderboard.workflows.versioning import number_if_taken


def check_sandbox() -> None:
    """Refuse when workers are running and none has a sandbox. With no worker at all, the run waits for one."""
    problems = list(Worker.alive().values_list("sandbox_problem", flat=True))
    if problems and all(problems):
        raise InputError(f"{Reason.NO_SANDBOX.title} on this server. {Reason.NO_SANDBOX.advice} {problems[0]}")


def enter(submission: Submission, spec: Spec, given: Collection[str], release: Release | None = None) -> Entered:
    """Save a user's submission and queue it on a shared task, or else on the current release.

    `given` names the fields that they filled in.
    A detector that is identical to one that the user can already see there is not run again.
    """
    submission.describe(spec)
    owner = User.objects.get(pk=submission.owner_id or 0)
    with transaction.atomic():  # or a new name could be public for a moment before it is made private
        release = _admitted(owner, submission.team, release)
        if known := enter_identical(submission, release, owner, given):
            return known
    check_quota(owner, submission.team, release)
    if spec.needs_sandbox:
        check_sandbox()
    if submission.needs == Needs.GPU:
        _check_gpu()
    if upload := submission.upload:  # storing it may take minutes, which is too long to hold any lock
        upload.save(str(upload.name), upload.file, save=False)
    try:
        with transaction.atomic():
            # The locks make simultaneous requests take turns.
            User.objects.select_for_update(no_key=True).get(pk=owner.pk)
            team = Team.objects.select_for_update(no_key=True).filter(pk=submission.team_id or 0).first()
            release = _admitted(owner, team, release)
            if known := enter_identical(submission, release, owner, given):
                return known
            check_quota(owner, team, release)
            _inherit_moderation(submission)
            if upload and "name" not in given:  # a file's name does not tell one detector from another
                number_if_taken(submission)
            submission.save()
            return Entered(lifecycle.queue(submission, release))
    finally:
        if upload and submission.pk is None:
            upload.delete(save=False)


def _admitted(owner: User, team: Team | None, asked: Release | None) -> Release:
    """Return the release to enter as it stands now. A shared task is locked, so that it cannot finish meanwhile."""
    if asked and asked.is_task:
        release = Release.objects.select_for_update(no_key=True).get(pk=asked.pk)
    else:
        release = admission.release_to_enter()
    admission.check_admission(owner, release, team)
    return release


def _check_gpu() -> None:
    """Refuse when workers are running and none has ever had a GPU."""
    if Worker.alive().exists() and not Worker.objects.filter(queue=Queue.GPU).exists():
        raise InputError("This detector needs a GPU, and this server has no worker with one.")


def _inherit_moderation(new: Submission) -> None:
    """Copy what staff have said of this detector, if its owner or its team has submitted it before."""
    theirs = Q(owner=new.owner) | Q(team__in=User.objects.get(pk=new.owner_id or 0).teams.all())
    if before := Submission.objects.filter(theirs, fingerprint=new.fingerprint).first():
        new.flag, new.hidden_because = before.flag, before.hidden_because
