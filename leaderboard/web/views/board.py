from collections import Counter
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluator.metrics.names import METRICS, TARGET_FPRS, THRESHOLDS
from evaluator.release.exposure import protected_suites
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.results.roster import SIZES
from leaderboard.submissions.models import WORKING, Visibility
from leaderboard.web import exports
from leaderboard.web.caching import shareable
from leaderboard.web.charts.plots import plots_of
from leaderboard.web.selection import FILTERS, TRAINING, VIEWS, Selection, one_of, select

ENTRIES_PER_PAGE = 50


@shareable
def board(request: HttpRequest, name: str | None = None) -> HttpResponse:
    if (selection := select(request.GET, name)) is None:
        return render(request, "results/no_release.html")
    if form := one_of(request.GET, "format", exports.FORMATS, ""):
        return exports.download(selection, form)
    release, part = selection.release, selection.part
    page = Paginator(selection.entries, ENTRIES_PER_PAGE).get_page(request.GET.get("page"))
    context: dict[str, Any] = {
        "selection": selection,
        "release": release,
        "releases": Release.public().values("name", "manifest__title"),
        "suite": next((suite for suite in release.suites if suite.name == part["suite"]), None),
        "slices": [p for p in selection.catalogue.values() if p["suite"] == part["suite"] and p["facet"]],
        "filters": [_choices(selection, name) for name in FILTERS],
        "by": selection.by,
        "page": page,
        "working": release.runs.filter(state__in=WORKING, submission__visibility=Visibility.PUBLIC).count(),
        "protected_suites": [s for s in release.suites if s.name in protected_suites(release.manifest)],
        "formats": {"csv": "CSV", "json": "JSON", "markdown": "Markdown", "latex": "LaTeX"},
        **{"metrics": METRICS, "views": VIEWS, "thresholds": THRESHOLDS, "rates": TARGET_FPRS},
    }
    if selection.view == "accusations":
        context["entries"] = ranking.with_details(list(page), part["key"])
    elif selection.view == "plots":
        context |= plots_of(selection, list(page), request.GET.get("device"))
    return render(request, "results/board.html", context)


def _choices(selection: Selection, name: str) -> dict[str, Any]:
    counts = Counter(selection.value_for(name, entry) for entry in selection.everyone)
    chosen = selection.filters.get(name, "")
    counts[chosen[:50]] += 0
    labels = {"size": {key: label for key, (label, _) in SIZES.items()}, "training": TRAINING}.get(name, {})
    order = [*labels, *sorted(set(counts) - set(labels))]
    options = [(value, labels.get(value, value), counts[value]) for value in order if value and value in counts]
    return {
        "name": name,
        "label": "Seen in training" if name == "training" else name.title(),
        "chosen": chosen,
        "options": options,
    }
