from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluator.errors import InputError
from evaluator.metrics.names import METRICS, OVERALL
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.results import comparison, ranking
from leaderboard.results.models import Result
from leaderboard.submissions.models import Run
from leaderboard.web.caching import shareable
from leaderboard.web.charts import curves
from leaderboard.web.selection import metric_of, one_of, release_named


@shareable
def compare(request: HttpRequest) -> HttpResponse:
    asked, visible = [pk for pk in request.GET.getlist("entry") if pk], Run.objects.entries(request.user)
    try:
        runs, problem = comparison.chosen_runs(visible, asked), None
    except InputError as error:
        runs = list(visible.filter(pk__in=[pk[:18] for pk in asked[:1] if pk.isdecimal()]))
        problem = str(error) if len(asked) > 1 else None
    if (release := runs[0].release if runs else release_named(request.GET.get("release"))) is None:
        return render(request, "results/no_release.html")
    picked = [run.pk for run in runs]
    context = {
        "release": release,
        "runs": runs,
        "problem": problem,
        "options": {run.pk: run.submission.name for run in runs}
        | {e.id: e.name for e in ranking.board(release) if not e.removed},
        "picked": (picked + [0] * comparison.MAX_ENTRIES)[: comparison.MAX_ENTRIES],
    }
    if len(runs) >= comparison.MIN_ENTRIES:
        by = metric_of(request.GET, "metric")
        rows = comparison.compare(runs, by)
        suites = {key: part for key, part in catalogue_of(release).items() if not part["facet"] and part["machine"]}
        shown = one_of(request.GET, "suite", suites, OVERALL)
        drawn = dict(Result.objects.filter(run__in=runs, slice=shown).values_list("run_id", "curves"))
        whole = [
            row | {"slices": [r for r in rows if r["facet"] and r["suite"] == row["key"]]}
            for row in rows
            if not row["facet"]
        ]
        context |= {
            "by": by,
            "metrics": METRICS,
            "rows": whole,
            "verdicts": zip(runs[1:], rows[0]["others"], strict=True),
            "suites": suites,
            "shown": shown,
            "refused": [run for run in runs if ranking.standing_of(run).refusals],
            "graphs": curves.trade_offs([(run.submission.name, drawn[run.pk] or {}) for run in runs]),
        }
    return render(request, "results/compare.html", context)
