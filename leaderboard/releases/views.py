from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from leaderboard.releases.models import Release


def index(request: HttpRequest) -> HttpResponse:
    return render(request, "releases/index.html", {"releases": Release.objects.all()})


def card(request: HttpRequest, name: str) -> HttpResponse:
    return render(request, "releases/card.html", {"release": get_object_or_404(Release, name=name)})
