"""The list of releases, each release's card, and its public download."""

from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from evaluator.release.sharing import shareable_suites
from leaderboard.closed.exposure import exposures
from leaderboard.releases import files, handouts
from leaderboard.releases.audits import audit_of
from leaderboard.releases.cards import card_of, citation
from leaderboard.releases.models import Release
from leaderboard.workflows import quotas


def index(request: HttpRequest) -> HttpResponse:
    """List the published releases."""
    releases = [(release, audit_of(release)) for release in Release.public()]
    return render(request, "releases/index.html", {"releases": releases})


def card(request: HttpRequest, name: str) -> HttpResponse:
    """Show a release's suites, audit, sources and hashes."""
    release = get_object_or_404(Release.public(), name=name)
    context = {
        "release": release,
        "card": card_of(release),
        "exposures": exposures(release),
        "citation": citation(release, request.build_absolute_uri(release.get_absolute_url())),
        "shared": shareable_suites(release.manifest),
        "handouts": handouts.splits_of(release),
    }
    if release.is_task:
        context |= {"daily_limit": quotas.daily_limit(release), "weekly_limit": quotas.weekly_limit(release)}
    return render(request, "releases/card.html", context)


def download(request: HttpRequest, name: str) -> FileResponse:
    """Send the public splits of the suites whose licences allow it."""
    release = get_object_or_404(Release.public(), name=name)
    if not shareable_suites(release.manifest):
        raise Http404
    file = default_storage.open(files.stored_name(release.digest, files.DOWNLOAD))
    return FileResponse(file, as_attachment=True, filename=f"{release.name}-public.zip")
