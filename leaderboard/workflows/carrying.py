"""The rule that every live entry has a run on the current release, and every entry of a shared task one on its task.

It is restored after each change that can break it, and by the reconciler after whatever those missed.
"""

import math
from contextlib import suppress
from datetime import timedelta

from django.db import IntegrityError
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from evaluator.errors import Reason
from evaluator.release.roles import training_suites
from leaderboard.queue.retries import RetryPolicy
from leaderboard.releases.models import Release
from leaderboard.submissions.models import PLATFORM_REASONS, UNFINISHED, Run, Runs, State, Submission, Visibility
from leaderboard.workflows.runs import lifecycle
from leaderboard.workflows.runs.transitions import Event

# How long an entry waits for a new run after the platform has failed one.
REQUEUE = RetryPolicy(math.inf, first_delay=timedelta(hours=1), max_delay=timedelta(days=7), growth=4)


def live_entries() -> QuerySet[Submission]:
    """Return the submissions that should have a run on the current release.

    They are not withdrawn or hidden, and have either ranked or not been failed or cancelled on their own side.
    An endpoint is never live, since sending out hidden text is chosen for one release at a time.
    """
    return _live(Run.objects.filter(release__published_at__isnull=False, release__is_task=False))


def task_entries(task: Release) -> QuerySet[Submission]:
    """Return the submissions that should have a run on a shared task. None is carried to it, or from it."""
    return _live(task.runs.all())


def _live(runs: Runs) -> QuerySet[Submission]:
    own = runs.filter(submission=OuterRef("pk"))
    ended = own.settled().filter(state__in=[State.FAILED, State.CANCELLED])
    return (
        Submission.objects.filter(Exists(own.filter(state=State.RANKED)) | (Exists(own) & ~Exists(ended)))
        .filter(hidden_because="")
        .exclude(visibility=Visibility.WITHDRAWN)
        .exclude(owner=None, builtin="")
    )


def restore_entries() -> None:
    """Queue a run for each live entry that has none where it should, unless it cannot be trained there."""
    stop_runs(Run.objects.filter(release__retired_at__isnull=False))  # an upload can span a retirement
    if release := Release.current():
        _restore(live_entries(), release)
    for task in Release.unfinished_tasks():
        _restore(task_entries(task), task)


def _restore(entries: QuerySet[Submission], release: Release) -> None:
    failed = Q(runs__release=release, runs__state=State.FAILED, runs__reason__in=PLATFORM_REASONS)
    failed &= ~Q(runs__reason=Reason.RELEASE_RETIRED.name)
    # A live entry whose confirmation lapsed here has been confirmed on another release.
    standing = release.runs.settled().exclude(reason=Reason.NOT_CONFIRMED.name)
    missing = entries.exclude(pk__in=standing.values("submission"))
    missing = missing.annotate(failures=Count("runs", filter=failed), failed_at=Max("runs__finished_at", filter=failed))
    can_train = bool(training_suites(release.manifest))
    for submission in missing.order_by("pk"):
        if submission.spec.trains and not can_train:
            continue
        if submission.failed_at is None or timezone.now() - submission.failed_at > REQUEUE.delay(submission.failures):
            run_again(submission, release)


def run_again(submission: Submission, release: Release) -> None:
    """Queue a run. It goes behind new ones unless its owner is still waiting for a first result."""
    is_awaited = submission.owner_id is not None and not submission.runs.filter(state=State.RANKED).exists()
    with suppress(IntegrityError):  # another process has just done it
        lifecycle.queue(submission, release, repeat=not is_awaited)


def stop_runs(on_retired: QuerySet[Run]) -> None:
    for pk in on_retired.filter(state__in=UNFINISHED).order_by("pk").values_list("pk", flat=True):
        with lifecycle.locked(pk) as run:
            lifecycle.apply(run, Event.FAILED, Reason.TASK_FINISHED if run.release.is_task else Reason.RELEASE_RETIRED)
