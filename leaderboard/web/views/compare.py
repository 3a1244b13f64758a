"""The page that compares two to four entries."""

from collections import defaultdict
from typing import Any, NamedTuple, cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluator.errors import InputError
from evaluator.metrics.bootstrap import Verdict
from evaluator.metrics.names import METRICS, OVERALL
from evaluator.release.limits import missing_figures
from evaluator.reporting.curves import Curves
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.models import Release
from leaderboard.results import comparison, ranking
from leaderboard.results.conclusions import paired_conclusion
from leaderboard.results.models import Result
from leaderboard.results.naming import Identity, distinct_names
from leaderboard.results.versions import Attempts
from leaderboard.submissions.models import Run
from leaderboard.web.caching import cache_for_anonymous
from leaderboard.web.charts import curves
from leaderboard.web.lookups import release_named
from leaderboard.web.selection import metric_of, one_of


class Outcome(NamedTuple):
    """A run's overall `verdict` against the first run. `exceptions` are other verdicts, each with its suites."""

    run: Run
    verdict: Verdict
    exceptions: list[tuple[str, list[str]]]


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
    names = _names(release, runs)
    empty_menus = [0] * (comparison.MAX_ENTRIES - len(runs))
    context = {
        "release": release,
        "runs": runs,
        "problem": problem,
        "names": names,
        "picked": [run.pk for run in runs] + empty_menus,
    }
    if len(runs) >= comparison.MIN_ENTRIES:
        context |= _comparison_context(request, release, runs, names)
    return render(request, "results/compare.html", context)


def _names(release: Release, runs: list[Run]) -> dict[int, str]:
    """Return distinct names, by id, for the chosen runs and then for the board's other entries."""
    attempts = Attempts(release)
    identities = {}
    for run in runs:
        team, owner = run.submission.team, run.submission.owner
        holder = team.name if team else owner.username if owner else None
        identities[run.pk] = Identity(run.pk, run.submission.name, holder, attempts.version(run.pk))
    for entry in ranking.board(release):
        if not entry.removed:
            identities.setdefault(entry.id, Identity(entry.id, entry.name, entry.team or entry.owner, entry.version))
    names = distinct_names(identities.values())
    return {run: names[run] for run in identities}


def _verdicts(runs: list[Run], suite_rows: list[comparison.ComparedSlice]) -> list[Outcome]:
    """Say how each run stands against the first: overall, and on the suites where it clearly goes the other way."""
    if not suite_rows or suite_rows[0].key != OVERALL:
        return []
    overall, *suites = suite_rows
    outcomes = []
    for column, run in enumerate(runs[1:]):
        verdict = overall.others[column].verdict
        exceptions = defaultdict[str, list[str]](list)
        for suite in suites:
            if (own := suite.others[column].verdict) not in (verdict, "unclear"):
                exceptions[own].append(f"{suite.title} (unranked)" if suite.is_unranked else suite.title)
        outcomes.append(Outcome(run, verdict, list(exceptions.items())))
    return outcomes


def _comparison_context(
    request: HttpRequest, release: Release, runs: list[Run], names: dict[int, str]
) -> dict[str, Any]:
    """Return what the page shows of the runs' differences, in the metric and on the suite that the request names."""
    by = metric_of(request.GET, "metric", comparison.default_metric(release))
    rows = comparison.compare(runs, by)
    suite_rows = [row for row in rows if not row.facet]
    suites = {key: info for key, info in catalogue_of(release).items() if not info.facet and info.machine}
    shown = one_of(request.GET, "suite", suites, OVERALL)
    stored = Result.objects.filter(run__in=runs, slice=shown).values_list("run_id", "curves")
    curves_by_run = cast(dict[int, Curves], dict(stored))  # never null once ranked
    refused = [run for run in runs if ranking.standing_of(run).refusals]
    # Neither an entry that failed a test of integrity, nor one that leads by flagging nothing, is to be called best.
    contenders = {run.pk: names[run.pk] for run in runs if run not in refused and not release.manifest.is_human_only}
    return {
        "by": by,
        "conclusion": paired_conclusion(contenders, by),
        "chart_source": f"{release.title}: {catalogue_of(release)[shown].title}",
        "missing_figures": missing_figures(release.manifest),
        "metrics": METRICS,
        "rows": suite_rows,
        "slices_by_suite": [
            (suite, [row for row in rows if row.facet and row.suite == suite.key]) for suite in suite_rows
        ],
        "verdicts": _verdicts(runs, suite_rows),
        "suites": suites,
        "shown": shown,
        "refused": refused,
        "graphs": curves.trade_offs([(names[run.pk], curves_by_run[run.pk]) for run in runs]),
    }
