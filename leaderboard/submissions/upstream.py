"""Noticing that a model has changed or gone since it was pinned. Its results stand, and are marked."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from evaluator.errors import Failure, InputError
from evaluator.hub import repos
from leaderboard.submissions.models import Submission, Upstream

CHECK_INTERVAL = timedelta(days=1)


def due() -> QuerySet[Submission]:
    """Return the users' submissions that have not been checked for a day."""
    return Submission.objects.filter(upstream_checked_at__lt=timezone.now() - CHECK_INTERVAL).exclude(owner=None)


def check(submission: Submission) -> None:
    """Ask the Hub whether a submission's models have changed or gone, and record the answer."""
    row, spec = Submission.objects.filter(pk=submission.pk), submission.spec
    row.update(upstream_checked_at=timezone.now())
    try:
        pinned = (model for model in (spec.repo, *spec.models) if isinstance(model, repos.Repo))
        upstream = Upstream.CHANGED if [repo for repo in pinned if repos.has_moved(repo)] else ""
    except InputError:
        upstream = Upstream.GONE
    except Failure:  # the Hub is down, which says nothing about the model
        return
    row.exclude(upstream=upstream).update(upstream=upstream)
