"""Finding the entry or the release that a request names, or answering 404. Pages and the API share these."""

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from leaderboard.releases.models import Release
from leaderboard.submissions.models import Run


def entry_for(request: HttpRequest, pk: int) -> Run:
    """Return a ranked run that the request's user may see."""
    visible = Run.objects.entries(request.user).select_related("submission__owner", "submission__team", "release")
    return get_object_or_404(visible.defer("log", "staff_log"), pk=pk)


def release_named(name: str | None) -> Release | None:
    """Return the published release of this name or, given no name, the current one if there is one."""
    if not name:
        return Release.current()
    release = Release.public().filter(name=name.replace("\0", "")).first()
    if release is None:
        raise Http404(f"There is no release called {name!r:.60}.")
    return release
