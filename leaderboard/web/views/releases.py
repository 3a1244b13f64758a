from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from evaluator.release.sharing import shareable_suites
from leaderboard.releases import files
from leaderboard.releases.cards import card_of, citation
from leaderboard.releases.models import Release


def index(request: HttpRequest) -> HttpResponse:
    return render(request, "releases/index.html", {"releases": Release.public()})


def card(request: HttpRequest, name: str) -> HttpResponse:
    release = get_object_or_404(Release.public(), name=name)
    context = {
        "citation": citation(release, request.build_absolute_uri(release.get_absolute_url())),
        "shared": shareable_suites(release.manifest),
    }
    return render(request, "releases/card.html", card_of(release) | context)


def download(request: HttpRequest, name: str) -> FileResponse:
    release = get_object_or_404(Release.public(), name=name)
    if not shareable_suites(release.manifest):
        raise Http404
    file = default_storage.open(files.stored_name(release.digest, files.DOWNLOAD))
    return FileResponse(file, as_attachment=True, filename=f"{release.name}-public.zip")
