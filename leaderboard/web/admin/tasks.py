"""The admin's ways to run a release as a shared task."""

from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from evaluator.errors import InputError
from evaluator.metrics.bootstrap import Summary
from evaluator.metrics.names import OVERALL
from leaderboard.releases.models import Release
from leaderboard.results.finals import final_runs
from leaderboard.results.models import Result
from leaderboard.results.refusals import failed_tests_of
from leaderboard.submissions.models import Run, State
from leaderboard.web.forms.tasks import TaskForm
from leaderboard.workflows import moderating, shared_tasks


class HeldRow(NamedTuple):
    """A final entry or a baseline of a blind task, with what only its organiser may see yet."""

    run: Run
    metrics: Summary
    refusals: list[str]


def context_for(request: HttpRequest, release: Release) -> dict[str, Any]:
    """Return what the templates admin/releases/task.html and held.html need."""
    if not _has_terms_to_set(release):
        return {}
    posted = request.POST if request.POST.get("action") == "terms" else None
    return {
        # Validating a form writes to its instance, and the page must show the release as it is stored.
        "task_form": TaskForm(posted, instance=Release.objects.get(pk=release.pk)),
        "awaited": shared_tasks.awaited(release).count() if release.phase == "closed" else 0,
        "held": _held_rows(release) if release.awaits_reveal else [],
    }


def set_terms(request: HttpRequest, release: Release) -> str:
    """Save the terms that were sent, and return the message to show."""
    with transaction.atomic():
        release = Release.objects.select_for_update(no_key=True).get(pk=release.pk)
        if not _has_terms_to_set(release):
            raise InputError("Only a draft can become a shared task, and the terms of a finished one are final.")
        form = TaskForm(request.POST, instance=release)
        if not form.is_valid():
            raise InputError("Nothing was saved. Correct the terms below.")
        form.save()
    return f"{release} will be a shared task once you publish it." if release.is_draft else "The terms are saved."


def drop_terms(draft: Release) -> str:
    """Make a draft an ordinary release again, and return the message to show."""
    defaults = {name: Release._meta.get_field(name).get_default() for name in TaskForm.Meta.fields}  # type: ignore[union-attr]
    if not Release.objects.filter(pk=draft.pk, published_at=None).update(is_task=False, **defaults):
        raise InputError("A published task stays one.")
    return f"{draft} is no longer a shared task. Publishing will make it the current release."


def close(task: Release) -> str:
    """Close a task now, and return the message to show."""
    shared_tasks.close(task)
    return f"{task} is closed. Its board is revealed and frozen as soon as its runs have finished."


def decide(request: HttpRequest, task: Release) -> str:
    """Moderate a held run, which has no entry page to do it on, and return the message to show."""
    if not request.user.has_perm("submissions.change_submission"):
        raise PermissionDenied
    pk = request.POST.get("run", "")
    run = get_object_or_404(task.runs, state=State.HELD, pk=pk[:18] if pk.isdecimal() else 0)
    reason = " ".join(request.POST.get("reason", "").replace("\0", "").split())[:500]
    moderating.moderate(run, request.user, request.POST.get("decision", ""), reason)
    return f"The decision on {run.submission} is recorded."


def _has_terms_to_set(release: Release) -> bool:
    return release.is_draft or (release.is_task and not release.retired_at)


def _held_rows(task: Release) -> list[HeldRow]:
    """Return the scored final entries and baselines, best first."""
    finals = final_runs(task, [State.HELD])
    held = task.runs.filter(state=State.HELD)
    runs = held.filter(pk__in=finals) | held.filter(submission__owner=None)
    figures = dict(Result.objects.filter(run__in=runs, slice=OVERALL).values_list("run", "metrics"))
    shown = runs.select_related("submission__owner", "submission__team").defer("log", "staff_log")
    rows = [HeldRow(run, figures[run.pk], failed_tests_of(run)) for run in shown if run.pk in figures]
    return sorted(rows, key=lambda row: -auroc["value"] if (auroc := row.metrics["auroc"]) else 0)
