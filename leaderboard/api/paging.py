"""Lists, a page at a time."""

from typing import NamedTuple

from django.http import HttpRequest
from ninja import Field, Schema

DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE = 100, 1000


class PageQuery(Schema):
    """The parameters that choose a page."""

    page: int | None = Field(None, ge=1, le=10**6)
    page_size: int | None = Field(None, ge=1, le=MAX_PAGE_SIZE, description=f"{DEFAULT_PAGE_SIZE} by default.")


class Paged(Schema):
    """The fields that every list has."""

    count: int = Field(description="On all pages together.")
    next: str | None


class Page(NamedTuple):
    """The positions of one page's items in a whole list, and the address of the next page if there is one."""

    positions: slice
    next: str | None


def page_of(request: HttpRequest, count: int, query: PageQuery) -> Page:
    """Locate the page that a request asks for, in a list of `count` items."""
    number, size = query.page or 1, query.page_size or DEFAULT_PAGE_SIZE
    next_address = None
    if number * size < count:
        parameters = request.GET.copy()
        parameters["page"] = str(number + 1)
        next_address = f"{request.path}?{parameters.urlencode()}"
    return Page(slice((number - 1) * size, number * size), next_address)
