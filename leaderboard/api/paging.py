"""Lists, a page at a time."""

from typing import Any

from django.http import HttpRequest
from ninja import Field, Schema

DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE = 100, 1000


class PageQuery(Schema):
    page: int | None = Field(None, ge=1, le=10**6)
    page_size: int | None = Field(None, ge=1, le=MAX_PAGE_SIZE, description=f"{DEFAULT_PAGE_SIZE} by default.")


class Paged(Schema):
    count: int = Field(description="On all pages together.")
    next: str | None


def page_of(request: HttpRequest, items: Any, query: PageQuery) -> tuple[list[Any], dict[str, Any]]:
    """The items of a list or a queryset that are on the page asked for, and the fields of `Paged`."""
    page, size = query.page or 1, query.page_size or DEFAULT_PAGE_SIZE
    count, following = len(items) if isinstance(items, list) else items.count(), request.GET.copy()
    following["page"] = str(page + 1)
    address = f"{request.path}?{following.urlencode()}" if page * size < count else None
    return list(items[(page - 1) * size : page * size]), {"count": count, "next": address}
