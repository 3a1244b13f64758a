"""Strangers all see the same pages, so each process renders one once and reuses it until anything changes."""

import hashlib
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.conf import settings
from django.core.cache import caches
from django.http import HttpRequest, HttpResponse

from leaderboard.cache_version import CacheVersion

MAX_PAGE_BYTES = 2**20
# Where it is worth asking. Other addresses are spared the query.
SHAREABLE = re.compile(r"/($|entries/|releases/|compare/|api/v1/)")

View = Callable[[HttpRequest], HttpResponse]
AnyView = TypeVar("AnyView", bound=Callable[..., HttpResponse])


def shareable(view: AnyView) -> AnyView:
    """Marks a view whose answer to a stranger depends only on its address and the edition."""

    @wraps(view)
    def marked(request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        request.is_shareable = True
        return view(request, *args, **kwargs)

    return cast(AnyView, marked)


def reuse_pages(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        known = {settings.SESSION_COOKIE_NAME, "messages"} & set(
            request.COOKIES
        ) or "HTTP_AUTHORIZATION" in request.META
        if request.method != "GET" or known or not SHAREABLE.match(request.path):
            return get_response(request)
        # The edition is read first. A page may then be newer than its key, but never older.
        key = hashlib.sha256(f"{CacheVersion.current()} {request.build_absolute_uri()}".encode()).hexdigest()
        if (response := caches["pages"].get(key)) is None:
            response = get_response(request)
            plain = response.status_code == 200 and not response.streaming and not response.cookies
            if plain and getattr(request, "is_shareable", False) and len(response.content) <= MAX_PAGE_BYTES:
                caches["pages"].set(key, response)
        return response

    return middleware
