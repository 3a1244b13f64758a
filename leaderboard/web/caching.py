"""The page cache. Anonymous readers all see the same pages, so each process reuses one until anything changes."""

import hashlib
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.conf import settings
from django.core.cache import caches
from django.http import HttpRequest, HttpResponse

from leaderboard.cache_version import CacheVersion

MAX_PAGE_BYTES = 2**20
# Where marked views are. Other addresses are spared the query for the cache version.
CACHEABLE_PATHS = re.compile(r"/($|entries/|releases/|compare/|api/v1/)")

View = Callable[[HttpRequest], HttpResponse]


def cache_for_anonymous[AnyView: Callable[..., HttpResponse]](view: AnyView) -> AnyView:
    """Mark a view whose answer to an anonymous request depends only on its address and the cache version."""

    @wraps(view)
    def marked(request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        request.is_cacheable = True
        return view(request, *args, **kwargs)

    return cast(AnyView, marked)


def reuse_pages(get_response: View) -> View:
    """Answer anonymous requests for the marked views from the cache, rendering a page only if it is not there."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method != "GET" or not _is_anonymous(request) or not CACHEABLE_PATHS.match(request.path):
            return get_response(request)
        # The version is read first. A page may then be newer than its key, but never older.
        key = hashlib.sha256(f"{CacheVersion.current()} {request.build_absolute_uri()}".encode()).hexdigest()
        response = caches["pages"].get(key)
        if response is None:
            response = get_response(request)
            if getattr(request, "is_cacheable", False) and _can_be_stored(response):
                caches["pages"].set(key, response)
        return response

    return middleware


def _is_anonymous(request: HttpRequest) -> bool:
    """Say whether a request has no session, no message waiting for it and no token."""
    has_cookie = settings.SESSION_COOKIE_NAME in request.COOKIES or "messages" in request.COOKIES
    return not has_cookie and "HTTP_AUTHORIZATION" not in request.META


def _can_be_stored(response: HttpResponse) -> bool:
    is_plain = response.status_code == 200 and not response.streaming and not response.cookies
    return is_plain and len(response.content) <= MAX_PAGE_BYTES
