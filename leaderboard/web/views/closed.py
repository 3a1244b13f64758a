"""A closed detector's page."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from evaluator.metrics.names import METRICS, OVERALL
from leaderboard.closed.standings import listed_entries, standings_of
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.models import Release
from leaderboard.web.caching import cache_for_anonymous


@cache_for_anonymous
def closed_entry(request: HttpRequest, name: str, pk: int) -> HttpResponse:
    """Compare a closed detector with the board's entries on its sample, and show its own figures by suite."""
    release = get_object_or_404(Release.public(), name=name)
    entry = next((entry for entry in listed_entries(release) if entry.pk == pk), None)
    if entry is None or entry.findings is None:
        raise Http404
    figures = entry.findings.figures
    context = {
        "release": release,
        "entry": entry,
        "standings": standings_of(entry),
        "suites": [(info, figures[key]) for key, info in catalogue_of(release).items() if key in figures],
        "overall": figures[OVERALL],
        "metrics": METRICS,
    }
    return render(request, "closed/entry.html", context)
