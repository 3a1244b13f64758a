"""Putting users' detectors in the queue."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from evaluator.errors import InputError, Reason
from evaluator.packages.spec import Spec
from leaderboard.accounts.models import Team, User
from leaderboard.accounts.rates import TooOftenError
from leaderboard.jobs import runs
from leaderboard.jobs.models import Queue, Worker
from leaderboard.releases.models import Release
from leaderboard.submissions.models import UNFINISHED, WORKING, Needs, Run, State, Submission, Visibility, belongs_to


def quota_left(**whose: User | Team) -> int:
    """Every submission counts, private and cancelled ones too, unless the platform failed it."""
    recent = Run.objects.filter(repeat=False, created_at__gt=timezone.now() - timedelta(days=1)).settled()
    used = recent.filter(submission__in=Submission.objects.filter(**whose)).count()
    return max(0, settings.SUBMISSIONS_PER_DAY - used)


def check_quota(user: User, team: Team | None = None) -> None:
    limit = f"the limit of {settings.SUBMISSIONS_PER_DAY} submissions in 24 hours."
    if not user.is_staff and not quota_left(owner=user):
        raise TooOftenError(f"You have reached {limit}")
    if not user.is_staff and team and not quota_left(team=team):
        raise TooOftenError(f"{team} has reached {limit}")


def check_sandbox() -> None:
    """Refuse when workers are running and none has a sandbox. With no worker at all, the run waits for one."""
    problems = list(Worker.alive().values_list("sandbox_problem", flat=True))
    if problems and all(problems):
        raise InputError(f"{Reason.NO_SANDBOX.title} on this server. {Reason.NO_SANDBOX.advice} {problems[0]}")


def enter(submission: Submission, spec: Spec) -> tuple[Run, bool]:
    """Save a user's submission and queue it on the current release. Returns its run, and whether that is new.

    A detector that is identical to one that the user can already see there is not run again.
    """
    if (release := Release.current()) is None:
        raise InputError("No release has been published yet, so there is nothing to score against.")
    submission.describe(spec)
    owner = User.objects.get(pk=submission.owner_id or 0)
    if known := _identical(submission, release, owner):
        return known, False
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
            if known := _identical(submission, release, owner):
                return known, False
            check_quota(owner, team)
            submission.save()
            return runs.queue(submission, release), True
    finally:
        if upload and submission.pk is None:
            upload.delete(save=False)


def _identical(submission: Submission, release: Release, owner: User) -> Run | None:
    """Someone else's private entry does not count, or submitting would reveal that it exists."""
    same = release.runs.filter(submission__fingerprint=submission.fingerprint).select_related("submission")
    own = same.filter(belongs_to(owner, "submission__"), state__in=[State.RANKED, *UNFINISHED])
    return own.exclude(submission__visibility=Visibility.WITHDRAWN).first() or same.listed().first()


def enter_ranked(previous: Release, release: Release) -> None:
    """Carry the entries of one release over to the next, those still on their way included."""
    carried = Submission.objects.filter(runs__release=previous, runs__state__in=[State.RANKED, *WORKING])
    carried = carried.exclude(visibility=Visibility.WITHDRAWN).filter(hidden_because="")
    for submission in carried.exclude(pk__in=release.runs.settled().values("submission")).order_by("pk"):
        if not submission.pinned().is_endpoint:  # sending out hidden text is chosen for one release at a time
            runs.queue(submission, release, repeat=True)
