"""An entry's page, its badge, and staff's moderation of it."""

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evaluator.data.facets import FACETS
from evaluator.errors import InputError
from evaluator.metrics.names import METRICS, OVERALL, SECONDARY, TARGET_FPRS, THRESHOLDS
from evaluator.release.limits import missing_figures
from evaluator.release.sharing import shareable_suites
from leaderboard.releases.catalogue import degrees_of, languages_in
from leaderboard.results import citing, ranking
from leaderboard.results.history import first_run_of, history_of, newer_generators
from leaderboard.results.refusals import failed_tests_of
from leaderboard.results.slices import SliceResult, SuiteResult, group_by_suite, slices_of
from leaderboard.results.versions import Attempts
from leaderboard.submissions.models import Run
from leaderboard.submissions.training_data import training_overlap_of
from leaderboard.web.caching import cache_for_anonymous
from leaderboard.web.charts import curves
from leaderboard.web.lookups import entry_for
from leaderboard.web.selection import one_of
from leaderboard.workflows import moderating

WEAKEST_SHOWN = 5


@cache_for_anonymous
def entry(request: HttpRequest, pk: int) -> HttpResponse:
    """Show all that is published of one ranked run."""
    run = entry_for(request, pk)
    results = slices_of(run)
    suites = group_by_suite(run.release, results)
    shown = results[one_of(request.GET, "suite", [OVERALL, *(suite.card.name for suite in suites)], OVERALL)]
    address = request.build_absolute_uri(reverse("entry", args=[pk]))
    attempts, submission = Attempts(run.release), run.submission
    versions = run.release.runs.entries(request.user).filter(submission__in=submission.versions())
    context = {
        "run": run,
        "submission": submission,
        "standing": ranking.standing_of(run),
        "catalogue": results,
        "overall": results[OVERALL],
        "rates_shown": results[OVERALL].details["dev"] or results[OVERALL].details["half"],
        "degrees": degrees_of(run.release),
        "languages": languages_in(run.release, OVERALL),
        "missing_figures": missing_figures(run.release.manifest),
        "history": history_of(run, Run.objects.entries(request.user)),
        "made_at": first_run_of(run).created_at,
        "newer_generators": newer_generators(run, results),
        "suites": suites,
        "shown": shown,
        "graphs": curves.trade_offs([("", shown.curves)]) + curves.distribution(shown.curves),
        "degradation": curves.degradation(suites),
        "heat": [(facet.name, _by_facet(suites, facet.name)) for facet in FACETS],
        "weakest": _weakest(suites),
        "versions": versions.values("pk", "finished_at"),
        "attempts": attempts.under_its_name(run.pk),
        "owners_attempts": attempts.under_every_name(run.pk),
        "failed_tests": failed_tests_of(run),
        "seen": training_overlap_of(run),
        "shared": [suite.name for suite in shareable_suites(run.release.manifest)],
        "command": citing.command(run),
        "bibtex": citing.bibtex(run, address),
        "badge": f"[![Detectboard]({address}badge.svg)]({address})",
        "metrics": METRICS,
        "secondary": SECONDARY,
        "thresholds": THRESHOLDS,
        "rates": TARGET_FPRS,
    }
    return render(request, "results/entry.html", context)


@cache_for_anonymous
def badge(request: HttpRequest, pk: int) -> HttpResponse:
    """Draw the SVG badge that gives an entry's AUROC and rank."""
    standing = ranking.standing_of(entry_for(request, pk))
    auroc = standing.metrics["auroc"]
    if auroc is None or standing.refusals:
        words = "not ranked"
    else:
        words = f"AUROC {auroc['value']:.3f}"
        if standing.listed:
            words += f" · rank {standing.rank} of {standing.of}"
    words_width = round(6.3 * len(words))
    context = {"words": words, "words_width": words_width, "width": 100 + words_width}
    response = render(request, "results/badge.svg", context, content_type="image/svg+xml")
    response["Cache-Control"] = "no-cache"  # the rank moves as others enter
    return response


@require_POST
@permission_required("submissions.change_submission", raise_exception=True)
def moderate(request: HttpRequest, pk: int) -> HttpResponse:
    """Flag, hide or overrule an entry, or undo that, as staff's form on its page asks."""
    run = entry_for(request, pk)
    reason = " ".join(request.POST.get("reason", "").replace("\0", "").split())[:500]
    try:
        moderating.moderate(run, request.user, request.POST.get("action", ""), reason)
    except InputError as error:
        messages.error(request, str(error))
    return redirect("entry", pk)


def _weakest(suites: list[SuiteResult]) -> list[SliceResult]:
    """Return the ranked suites, and slices of them, with the lowest AUROC. Unattacked references are left out."""
    candidates = []
    for suite in suites:
        if suite.card.ranked:
            reference = ("attack", suite.card.reference)
            candidates += [suite.whole, *(each for each in suite.slices if (each.facet, each.value) != reference)]
    return sorted(candidates, key=lambda result: result.auroc)[:WEAKEST_SHOWN]


def _by_facet(suites: list[SuiteResult], facet: str) -> list[tuple[str, list[SliceResult]]]:
    """Return each suite's title with those of its slices by one facet that have an AUROC, if it has any."""
    rows = []
    for suite in suites:
        if slices := [result for result in suite.slices if result.facet == facet and result.metrics["auroc"]]:
            rows.append((suite.card.title, slices))
    return rows
