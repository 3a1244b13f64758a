from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evaluator.data.facets import FACETS
from evaluator.errors import InputError
from evaluator.metrics.names import METRICS, OVERALL, SECONDARY, TARGET_FPRS, THRESHOLDS
from evaluator.release.sharing import shareable_suites
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.results import citing, ranking
from leaderboard.results.refusals import failed_tests_of
from leaderboard.results.versions import Attempts
from leaderboard.submissions.models import Run
from leaderboard.submissions.training_data import seen_on
from leaderboard.web.caching import shareable
from leaderboard.web.charts import curves
from leaderboard.web.selection import one_of
from leaderboard.workflows import moderating

WEAKEST = 5


def entry_for(request: HttpRequest, pk: int) -> Run:
    visible = Run.objects.entries(request.user).select_related("submission__owner", "submission__team", "release")
    return get_object_or_404(visible.defer("log", "staff_log"), pk=pk)


def slices_of(run: Run) -> dict[str, dict[str, Any]]:
    """The release's catalogue, with the run's public figures."""
    results = {row["slice"]: row for row in run.results.values("slice", "metrics", "details", "curves")}
    return {key: part | results[key] for key, part in catalogue_of(run.release).items() if key in results}


@shareable
def entry(request: HttpRequest, pk: int) -> HttpResponse:
    run = entry_for(request, pk)
    parts = slices_of(run)
    suites: list[dict[str, Any]] = [
        suite.to_json()
        | parts[suite.name]
        | {"slices": [p for p in parts.values() if p["facet"] and p["suite"] == suite.name]}
        for suite in run.release.suites
    ]
    shown = parts[one_of(request.GET, "suite", [OVERALL, *(suite["name"] for suite in suites)], OVERALL)]
    ranked = [
        part
        for suite in suites
        for part in (suite, *suite["slices"])
        if suite["ranked"] and (part["facet"], part["value"]) != ("attack", suite["reference"])
    ]
    address = request.build_absolute_uri(reverse("entry", args=[pk]))
    attempts, submission = Attempts(run.release), run.submission
    context = {
        "run": run,
        "submission": submission,
        "standing": ranking.standing_of(run),
        "catalogue": parts,
        "overall": parts[OVERALL],
        "suites": suites,
        "shown": shown,
        "graphs": curves.trade_offs([("", shown["curves"] or {})]) + curves.distribution(shown["curves"] or {}),
        "degradation": curves.degradation(suites),
        "heat": [(facet.name, _by_facet(suites, facet.name)) for facet in FACETS],
        "weakest": sorted(ranked, key=lambda part: part["metrics"]["auroc"]["value"])[:WEAKEST],
        "versions": run.release.runs.entries(request.user)
        .filter(submission__in=submission.versions())
        .values("pk", "finished_at"),
        "attempts": attempts.under_its_name(run.pk),
        "owners_attempts": attempts.under_every_name(run.pk),
        "failed_tests": failed_tests_of(run),
        "seen": seen_on(run),
        "shared": [suite.name for suite in shareable_suites(run.release.manifest)],
        "command": citing.command(run),
        "bibtex": citing.bibtex(run, address),
        "badge": f"[![Detectboard]({address}badge.svg)]({address})",
        **{"metrics": METRICS, "secondary": SECONDARY, "thresholds": THRESHOLDS, "rates": TARGET_FPRS},
    }
    return render(request, "results/entry.html", context)


@shareable
def badge(request: HttpRequest, pk: int) -> HttpResponse:
    standing = ranking.standing_of(entry_for(request, pk))
    words = f"AUROC {standing.metrics['auroc']['value']:.3f}"
    if standing.refusals:
        words = "not ranked"
    elif standing.listed:
        words += f" · rank {standing.rank} of {standing.of}"
    context = {"words": words, "words_width": (width := round(6.3 * len(words))), "width": 100 + width}
    response = render(request, "results/badge.svg", context, content_type="image/svg+xml")
    response["Cache-Control"] = "no-cache"  # the rank moves as others enter
    return response


@require_POST
@permission_required("submissions.change_submission", raise_exception=True)
def moderate(request: HttpRequest, pk: int) -> HttpResponse:
    run, reason = entry_for(request, pk), " ".join(request.POST.get("reason", "").replace("\0", "").split())[:500]
    try:
        moderating.moderate(run, request.user, request.POST.get("action", ""), reason)
    except InputError as error:
        messages.error(request, str(error))
    return redirect("entry", pk)


def _by_facet(suites: list[dict[str, Any]], facet: str) -> list[tuple[str, list[dict[str, Any]]]]:
    found = ((s["title"], [p for p in s["slices"] if p["facet"] == facet and p["metrics"]["auroc"]]) for s in suites)
    return [(title, parts) for title, parts in found if parts]
