"""The page that compares two to four entries."""

from typing import Any, cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluator.errors import InputError
from evaluator.metrics.names import METRICS, OVERALL
from evaluator.release.limits import missing_figures
from evaluator.reporting.curves import Curves
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.models import Release
from leaderboard.results import comparison, ranking
from leaderboard.results.models import Result
from leaderboard.submissions.models import Run
from leaderboard.web.caching import cache_for_anonymous
from leaderboard.web.charts import curves
from leaderboard.web.lookups import release_named
from leaderboard.web.selection import metric_of, one_of


@cache_for_anonymous
def compare(request: HttpRequest) -> HttpResponse:
    """Show the menus that pick entries and, once enough are picked, their paired differences and their curves."""
    asked = [pk for pk in request.GET.getlist("entry") if pk]
    visible = Run.objects.entries(request.user)
    problem = None
    try:
        runs = comparison.chosen_runs(visible, asked)
    except InputError as error:
        # The first entry stays picked. One alone is no mistake: an entry's page links here with just itself.
        runs = list(visible.filter(pk__in=[pk[:18] for pk in asked[:1] if pk.isdecimal()]))
        if len(asked) > 1:
            problem = str(error)
    release = runs[0].release if runs else release_named(request.GET.get("release"))
    if release is None:
        return render(request, "results/no_release.html")
    options = {run.pk: run.submission.name for run in runs}
    options |= {entry.id: entry.name for entry in ranking.board(release) if not entry.removed}
    empty_menus = [0] * (comparison.MAX_ENTRIES - len(runs))
    context = {
        "release": release,
        "runs": runs,
        "problem": problem,
        "options": options,
        "picked": [run.pk for run in runs] + empty_menus,
    }
    if len(runs) >= comparison.MIN_ENTRIES:
        context |= _comparison_context(request, release, runs)
    return render(request, "results/compare.html", context)


def _comparison_context(request: HttpRequest, release: Release, runs: list[Run]) -> dict[str, Any]:
    """Return what the page shows of the runs' differences, in the metric and on the suite that the request names."""
    by = metric_of(request.GET, "metric", comparison.default_metric(release))
    rows = comparison.compare(runs, by)
    suite_rows = [row for row in rows if not row.facet]
    suites = {key: info for key, info in catalogue_of(release).items() if not info.facet and info.machine}
    shown = one_of(request.GET, "suite", suites, OVERALL)
    stored = Result.objects.filter(run__in=runs, slice=shown).values_list("run_id", "curves")
    curves_by_run = cast(dict[int, Curves], dict(stored))  # never null once ranked
    return {
        "by": by,
        "missing_figures": missing_figures(release.manifest),
        "metrics": METRICS,
        "rows": suite_rows,
        "slices_by_suite": [
            (suite, [row for row in rows if row.facet and row.suite == suite.key]) for suite in suite_rows
        ],
        "verdicts": zip(runs[1:], rows[0].others, strict=True) if rows and rows[0].key == OVERALL else [],
        "suites": suites,
        "shown": shown,
        "refused": [run for run in runs if ranking.standing_of(run).refusals],
        "graphs": curves.trade_offs([(run.submission.name, curves_by_run[run.pk]) for run in runs]),
    }
