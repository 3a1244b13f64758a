"""The board's page."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evaluator.data.language import language_name
from evaluator.metrics.names import OVERALL, THRESHOLDS
from evaluator.release.exposure import protected_suites
from evaluator.release.limits import missing_figures
from evaluator.release.roles import overall_suites, sets_thresholds
from leaderboard.closed.standings import listed_entries, standings_of
from leaderboard.releases.audits import audit_of
from leaderboard.releases.catalogue import SliceInfo, languages_in
from leaderboard.releases.counts import text_counts
from leaderboard.releases.models import Release
from leaderboard.results.conclusions import accusations_conclusion, board_conclusion
from leaderboard.results.roster import SIZES, UNKNOWN
from leaderboard.submissions.models import WORKING, Visibility
from leaderboard.web import exports
from leaderboard.web.caching import cache_for_anonymous
from leaderboard.web.charts.plots import axis_of, plots_of
from leaderboard.web.lookups import release_named
from leaderboard.web.selection import FILTERS, TRAINING, VIEWS, Selection, one_of, select

ENTRIES_PER_PAGE = 50


class FilterMenu(NamedTuple):
    """One filter's drop-down. Each option is a value, its label, and how many entries have it."""

    name: str
    label: str
    chosen: str
    options: list[tuple[str, str, int]]


@cache_for_anonymous
def board(request: HttpRequest, name: str | None = None) -> HttpResponse:
    """Show one view of a release's board, by default the current release's, or download it."""
    if (asked := name or request.GET.get("release")) and (task := release_named(asked)) and task.awaits_reveal:
        return redirect(task)
    selection = select(request.GET, name)
    tasks = Release.unfinished_tasks().values("name", "manifest__title")
    if selection is None:
        return render(request, "results/no_release.html", {"tasks": tasks})
    if format_name := one_of(request.GET, "format", exports.FORMATS, ""):
        return exports.download(selection, format_name)
    release, suite_name = selection.release, selection.slice.suite
    rows: Sequence[Any] = selection.rates if selection.view == "accusations" else selection.entries
    page = Paginator(rows, ENTRIES_PER_PAGE).get_page(request.GET.get("page"))
    protected = set(protected_suites(release.manifest)).difference(release.handed_out_suites)
    context = {
        "selection": selection,
        "tasks": tasks,
        "release": release,
        "releases": Release.public().values("name", "manifest__title"),
        "suite": next((suite for suite in release.suites if suite.name == suite_name), None),
        "slices": [info for info in selection.catalogue.values() if info.suite == suite_name and info.facet],
        "filters": [_filter_menu(selection, name) for name in FILTERS],
        "by": selection.by,
        "page": page,
        "conclusion": _conclusion(selection),
        "audit": audit_of(release),
        "counts": text_counts(release, selection.catalogue),
        "overall_suites": overall_suites(release.manifest),
        "chart_source": f"{release.title} release: {selection.slice.title}",
        "working": release.runs.filter(state__in=WORKING, submission__visibility=Visibility.PUBLIC).count(),
        "protected_suites": [suite for suite in release.suites if suite.name in protected],
        "missing_figures": missing_figures(release.manifest),
        "release_languages": languages_in(release, OVERALL),
        "formats": {key: each.label for key, each in exports.FORMATS.items()},
        "closed": [standings_of(entry) for entry in listed_entries(release)],
        "metrics": selection.metrics,
        "views": VIEWS,
        "thresholds": THRESHOLDS,
        "sets_thresholds": sets_thresholds(release.manifest),
    }
    if selection.view == "accusations":
        context |= {
            "at_threshold": [column for column in selection.columns if not column.fpr],
            "at_fixed_rates": [column for column in selection.columns if column.fpr],
            "non_native": _non_native_slices(selection),
        }
    else:
        context["axis"] = axis_of(list(page), selection.by)
    if selection.view == "plots":
        context["plots"] = plots_of(selection, list(page), request.GET.get("device"))
    return render(request, "results/board.html", context)


def _conclusion(selection: Selection) -> str:
    """Say what the view shows of the whole board, whatever the filters. Human text alone crowns no leader."""
    if selection.view == "accusations":
        sentence = accusations_conclusion(selection.all_rates)
    elif selection.slice.machine:
        sentence = board_conclusion(selection.all_entries, selection.by)
    else:
        sentence = "With no machine text, only Brier gives an order, and a detector that flags nothing would lead."
    return f"{selection.slice.title}: {sentence}" if sentence and selection.slice.key != OVERALL else sentence


def _non_native_slices(selection: Selection) -> list[SliceInfo]:
    """List the slices that the figures for non-native writers come from."""
    keys = {rate["slice"] for row in selection.all_rates if (rate := row.rates.get("non_native"))}
    return [info for key, info in selection.catalogue.items() if key in keys]


def _filter_menu(selection: Selection, name: str) -> FilterMenu:
    """Offer each value that the board's entries have for one filter."""
    counts = Counter(value for entry in selection.all_entries for value in selection.values_for(name, entry))
    chosen = selection.filters.get(name, "")
    counts.setdefault(chosen[:50], 0)  # it stays in the menu even if no entry has it
    title, labels = name.title(), {}
    if name == "size":
        labels = {key: label for key, (label, _) in SIZES.items()}
    elif name == "training":
        title, labels = "Seen in training", TRAINING
    elif name == "made_for":
        title = "Made for"
        labels = {code: language_name(code) for code in sorted(counts, key=language_name) if code != UNKNOWN}
        labels[UNKNOWN] = "Undeclared"
    order = [*labels, *sorted(set(counts) - set(labels))]
    options = [(value, labels.get(value, value), counts[value]) for value in order if value and value in counts]
    return FilterMenu(name, title, chosen, options)
