"""Noticing that a model has changed or gone since it was pinned. Its results stand, and are marked."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from evaluator.errors import Failure, InputError
from evaluator.hub import repos
from leaderboard.submissions.models import Submission, Upstream

EVERY = timedelta(days=1)


def due() -> QuerySet[Submission]:
    return Submission.objects.filter(upstream_checked_at__lt=timezone.now() - EVERY).exclude(owner=None)


def check(submission: Submission) -> None:
    one, spec = Submission.objects.filter(pk=submission.pk), submission.spec
    one.update(upstream_checked_at=timezone.now())
    try:
        pinned = (model for model in (spec.repo, *spec.models) if isinstance(model, repos.Repo))
        found = Upstream.CHANGED if [repo for repo in pinned if repos.has_moved(repo)] else ""
    except InputError:
        found = Upstream.GONE
    except Failure:  # the Hub is down, which says nothing about the model
        return
    one.exclude(upstream=found).update(upstream=found)
