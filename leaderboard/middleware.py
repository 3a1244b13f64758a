"""Refusing an oversized request before any of it is read."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

FORM_BYTES = 10**6

View = Callable[[HttpRequest], HttpResponse]


def limit_request_size(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH") or ""
        size = int(length) if length.isdecimal() else 0
        if size > FORM_BYTES:
            upload = settings.MOST_UPLOAD_BYTES if "/code" in request.path else settings.MOST_WEIGHTS_BYTES
            limit = upload if request.user.is_authenticated else 0
            if request.user.has_perm("releases.add_build"):
                limit = settings.MOST_RELEASE_BYTES
            if size > limit + FORM_BYTES:
                return render(request, "413.html", {"megabytes": limit / 1e6}, status=413)
        return get_response(request)

    return middleware
