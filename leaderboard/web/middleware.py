"""What holds for every request: which address it has, who may send how much, and what a page may load."""

import logging
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from leaderboard import unwritable
from leaderboard.accounts.models import Token

logger = logging.getLogger(__name__)

# The room allowed for a form's fields, apart from any upload.
FORM_BYTES = 10**6
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
API_DOCS = "/api/v1/docs"  # a page like any other

View = Callable[[HttpRequest], HttpResponse]


def use_public_address(get_response: View) -> View:
    """Give each request the host and scheme of DETECTBOARD_URL, so that every link built from it has them too.

    A proxy may forward neither. One that does say that a request came over plain HTTP is still believed.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if settings.PUBLIC_URL:
            public = urlsplit(settings.PUBLIC_URL)
            request.META.update({"HTTP_HOST": public.netloc, "wsgi.url_scheme": public.scheme})
        return get_response(request)

    return middleware


def finish_reading(get_response: View) -> View:
    """Read what is left of a refused upload. nginx, if it cannot send it all, shows a 502 in place of the refusal."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if settings.ALLAUTH_TRUSTED_PROXY_COUNT:  # a proxy has buffered it, so no slow client is waited for
            with suppress(OSError):
                while request.read(2**20):
                    pass
        return response

    return middleware


def restrict_content(get_response: View) -> View:
    """Give every response a content security policy that allows only the site's own scripts, styles and images."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", CONTENT_POLICY)
        return response

    return middleware


def accept_tokens(get_response: View) -> View:
    """Sign in API requests by their bearer tokens alone. A cookie counts for nothing there, so it needs no CSRF."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path.startswith("/api/") and request.path != API_DOCS:
            scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
            holder = Token.holder(secret.strip()) if scheme.lower() == "bearer" else None
            if scheme.lower() == "bearer" and holder is None:
                return JsonResponse({"detail": "The token is not valid. It may have been revoked."}, status=401)
            request.user = holder or AnonymousUser()
        return get_response(request)

    return middleware


def limit_request_size(get_response: View) -> View:
    """Answer 413, before reading its body, to a request that is larger than its user may send."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path:  # no name holds one, and PostgreSQL cannot even look for it
            return HttpResponse(status=404)
        length = request.META.get("CONTENT_LENGTH") or ""
        size = int(length) if length.isdecimal() else 0
        if size > FORM_BYTES:
            limit = _max_upload_bytes(request)
            if size > limit + FORM_BYTES:
                if request.path.startswith("/api/"):
                    return JsonResponse({"detail": f"The upload is larger than {limit / 1e6:g} MB."}, status=413)
                return render(request, "413.html", {"megabytes": limit / 1e6}, status=413)
        return get_response(request)

    return middleware


def _max_upload_bytes(request: HttpRequest) -> float:
    """Return the size of the largest upload that this user may send to this address."""
    if request.user.has_perm("releases.add_build"):
        return settings.MAX_RELEASE_BYTES
    if not request.user.is_authenticated:
        return 0
    if request.path.startswith(("/tests/", "/api/v1/tests")):
        return settings.MAX_TEST_BYTES
    return settings.MAX_UPLOAD_BYTES if "/code" in request.path else settings.MAX_WEIGHTS_BYTES


class ExplainRefusedWrites(MiddlewareMixin):
    """Answer 503 to a request that had to write to something full or read-only. The cause goes to the log."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if (problem := unwritable.explain(error)) is None:
            return None
        logger.error("%s", problem)
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": "The server's storage is full or read-only. Try again later."}, status=503)
        return render(request, "503.html", status=503)
