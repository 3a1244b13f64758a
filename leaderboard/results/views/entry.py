from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evaluator.metrics.names import METRICS, OVERALL, SECONDARY, TARGET_FPRS, THRESHOLDS
from evaluator.releases.sharing import shareable_suites
from leaderboard.caching import shareable
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.results import citing, curves, ranking
from leaderboard.results.selection import one_of
from leaderboard.submissions import managing
from leaderboard.submissions.models import Run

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
        suite
        | parts[suite["name"]]
        | {"slices": [p for p in parts.values() if p["facet"] and p["suite"] == suite["name"]]}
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
    attempts = Run.objects.filter(release=run.release, attempted=True)
    context = {
        "run": run,
        "submission": run.submission,
        "standing": ranking.standing_of(run),
        "catalogue": parts,
        "overall": parts[OVERALL],
        "suites": suites,
        "shown": shown,
        "graphs": curves.trade_offs([("", shown["curves"] or {})]) + curves.distribution(shown["curves"] or {}),
        "degradation": curves.degradation(suites),
        "heat": [(facet, _by_facet(suites, facet)) for facet in ("domain", "generator", "attack", "length")],
        "weakest": sorted(ranked, key=lambda part: part["metrics"]["auroc"]["value"])[:WEAKEST],
        "versions": Run.objects.entries(request.user).versions_of(run).values("pk", "finished_at"),
        "attempts": attempts.versions_of(run).count(),
        "owners_attempts": run.submission.owner and attempts.filter(submission__owner=run.submission.owner).count(),
        "shared": [suite["name"] for suite in shareable_suites(run.release.manifest)],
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
    words += f" · rank {standing.rank} of {standing.of}" if standing.listed else ""
    context = {"words": words, "words_width": (width := round(6.3 * len(words))), "width": 100 + width}
    response = render(request, "results/badge.svg", context, content_type="image/svg+xml")
    response["Cache-Control"] = "no-cache"  # the rank moves as others enter
    return response


@require_POST
@permission_required("submissions.change_submission", raise_exception=True)
def moderate(request: HttpRequest, pk: int) -> HttpResponse:
    run, action, reason = entry_for(request, pk), request.POST.get("action"), request.POST.get("reason", "")
    if (reason := " ".join(reason.replace("\0", "").split())[:500]) or action == "clear":
        managing.moderate(
            run.submission, request.user, reason if action == "flag" else "", reason if action == "hide" else ""
        )
    else:
        messages.error(request, "Give a reason. The submitter will see it.")
    return redirect("entry", pk)


def _by_facet(suites: list[dict[str, Any]], facet: str) -> list[tuple[str, list[dict[str, Any]]]]:
    found = ((s["title"], [p for p in s["slices"] if p["facet"] == facet and p["metrics"]["auroc"]]) for s in suites)
    return [(title, parts) for title, parts in found if parts]
