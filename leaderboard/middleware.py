"""What holds for every request: who may send how much, and what a page may load."""

from collections.abc import Callable

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from leaderboard.accounts.models import Token

FORM_BYTES = 10**6
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

View = Callable[[HttpRequest], HttpResponse]


def restrict_content(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Content-Security-Policy"] = CONTENT_POLICY
        return response

    return middleware


def accept_tokens(get_response: View) -> View:
    """The API knows users by their tokens alone. A browser's cookie counts for nothing there, so it needs no CSRF."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path.startswith("/api/"):
            scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
            holder = Token.holder(secret.strip()) if scheme.lower() == "bearer" else None
            if scheme.lower() == "bearer" and holder is None:
                return JsonResponse({"detail": "The token is not valid. It may have been revoked."}, status=401)
            request.user = holder or AnonymousUser()
        return get_response(request)

    return middleware


def limit_request_size(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path:  # no name holds one, and PostgreSQL cannot even look for it
            return HttpResponse(status=404)
        length = request.META.get("CONTENT_LENGTH") or ""
        size = int(length) if length.isdecimal() else 0
        if size > FORM_BYTES:
            upload = settings.MOST_UPLOAD_BYTES if "/code" in request.path else settings.MOST_WEIGHTS_BYTES
            limit = upload if request.user.is_authenticated else 0
            if request.user.has_perm("releases.add_build"):
                limit = settings.MOST_RELEASE_BYTES
            if size > limit + FORM_BYTES:
                if request.path.startswith("/api/"):
                    return JsonResponse({"detail": f"The upload is larger than {limit / 1e6:g} MB."}, status=413)
                return render(request, "413.html", {"megabytes": limit / 1e6}, status=413)
        return get_response(request)

    return middleware
