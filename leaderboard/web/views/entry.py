"""An entry's page, its badge, and staff's moderation of it."""

from typing import Any, NamedTuple

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evaluator.data.facets import FACETS
from evaluator.errors import InputError
from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import METRICS, OVERALL, SECONDARY, TARGET_FPRS, THRESHOLDS, ThresholdName
from evaluator.metrics.operating import Details
from evaluator.release.limits import missing_figures
from evaluator.release.sharing import shareable_suites
from leaderboard.releases.catalogue import degrees_of, languages_in
from leaderboard.results import citing, ranking, weaknesses
from leaderboard.results.accusations import flags_nothing
from leaderboard.results.history import first_run_of, history_of, newer_generators
from leaderboard.results.naming import names_of
from leaderboard.results.refusals import failed_tests_of
from leaderboard.results.slices import SliceResult, SuiteResult, group_by_suite, slices_of, telling_threshold
from leaderboard.results.versions import Attempts
from leaderboard.submissions.models import Run
from leaderboard.submissions.training_data import training_overlap_of
from leaderboard.web.caching import cache_for_anonymous
from leaderboard.web.charts import curves
from leaderboard.web.lookups import entry_for
from leaderboard.web.selection import one_of
from leaderboard.workflows import moderating


class Tiles(NamedTuple):
    """A heat map of one facet: each suite with its slices. Its file has `columns` and `rows` instead."""

    title: str
    by_suite: list[tuple[SliceResult, list[SliceResult]]]
    columns: tuple[str] = ("AUROC",)

    @property
    def rows(self) -> list[tuple[str, list[Interval | None]]]:
        return [
            (f"{result.title} (unranked)" if result.is_unranked else result.title, [result.metrics["auroc"]])
            for _, results in self.by_suite
            for result in results
        ]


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
    namesakes = run.release.runs.entries(request.user).filter(submission__name__iexact=submission.name)
    name = names_of([run, *namesakes.exclude(pk=run.pk).only("pk")])[run.pk]
    chart_source = f"{name} on {run.release.title}"
    split = "public dev" if run.findings and run.findings.curves_from == "dev" else "hidden"
    context = {
        "run": run,
        "name": name,
        "chart_source": chart_source,
        "curves_source": f"{chart_source}: {shown.title}, {split} text",
        "submission": submission,
        "standing": ranking.standing_of(run),
        "catalogue": results,
        "overall": results[OVERALL],
        **_rates_context(results[OVERALL].details),
        "degrees": degrees_of(run.release),
        "languages": languages_in(run.release, OVERALL),
        "missing_figures": missing_figures(run.release.manifest),
        "history": history_of(run, Run.objects.entries(request.user)),
        "made_at": first_run_of(run).created_at,
        "newer_generators": newer_generators(run, results),
        "suites": suites,
        "shown": shown,
        "graphs": curves.trade_offs([(name, shown.curves)]) + curves.distribution(shown.curves),
        "degradation": curves.degradation(suites),
        "heat": _heat_maps(suites),
        "weakest": weaknesses.weakest(suites, run.languages),
        "has_attacks": any(result.facet == "attack" and result.machine for result in results.values()),
        "rewrites": [(suite.whole, paired) for suite in suites if (paired := weaknesses.rewrites(suite))],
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


def _rates_context(overall: Details) -> dict[str, Any]:
    """Return the rates that the page leads with, and say if a threshold flags nothing, which is no sign of safety."""
    name = telling_threshold(overall)
    tabled: list[ThresholdName] = [name, "half"]  # a dev threshold that nothing passes would give a column of zeros
    return {
        "threshold_shown": name,
        "rates_shown": overall[name],
        "flags_nothing": flags_nothing(overall[name]),
        "has_no_safe_threshold": name == "half" and overall["dev"] is not None,
        "rates_by_threshold": {each: rates for each in tabled if (rates := overall[each])},
    }


def _heat_maps(suites: list[SuiteResult]) -> list[Tiles]:
    """Return the slices that have an AUROC, for each facet that has any."""
    heat_maps = []
    for facet in FACETS:
        by_suite = []
        for suite in suites:
            if slices := [result for result in suite.slices if result.facet == facet.name and result.metrics["auroc"]]:
                by_suite.append((suite.whole, slices))
        if by_suite:
            heat_maps.append(Tiles(f"AUROC by {facet.name}", by_suite))
    return heat_maps
