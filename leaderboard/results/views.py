from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import METRICS, OVERALL
from evaluator.releases.slices import Slice
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.results.selection import select
from leaderboard.submissions.models import WORKING, Run, State

ENTRIES_PER_PAGE = 100


def board(request: HttpRequest, name: str | None = None) -> HttpResponse:
    selection = select(name, request.GET.get("suite"), request.GET.get("sort"))
    if selection is None:
        return render(request, "results/no_release.html")
    release = selection.release
    context = {
        "release": release,
        "suite": next((suite for suite in release.suites if suite["name"] == selection.suite), None),
        "by": selection.by,
        "metrics": METRICS,
        "page": Paginator(ranking.board_with_moves(*selection), ENTRIES_PER_PAGE).get_page(request.GET.get("page")),
        "working": release.runs.filter(state__in=WORKING).count(),
        "fresh_suites": [s for s in release.suites if list(s["exposure"].values()) == ["fresh", "fresh"]],
    }
    return render(request, "results/board.html", context)


def entry(request: HttpRequest, pk: int) -> HttpResponse:
    ranked = Run.objects.filter(state=State.RANKED, release__in=Release.public()).select_related(
        "submission__owner", "release"
    )
    run = get_object_or_404(ranked.defer("log", "staff_log"), pk=pk)
    results = dict(run.results.values_list("slice", "metrics"))

    def figures(key: str) -> list[Interval | None]:
        return [results[key][metric.key] for metric in METRICS]

    suites = [
        suite
        | {
            "figures": figures(suite["name"]),
            "slices": [part | {"figures": figures(Slice(suite["name"], **part).key)} for part in suite["slices"]],
        }
        for suite in [{"name": OVERALL, "title": "Overall", "ranked": True, "slices": []}, *run.release.suites]
    ]
    context = {
        "run": run,
        "submission": run.submission,
        "standing": ranking.standing_of(run),
        "metrics": METRICS,
        "suites": suites,
    }
    return render(request, "results/entry.html", context)
