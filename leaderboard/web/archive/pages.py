"""A frozen board as files that open without a server: the site's own pages, as a stranger sees them."""

import html
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlencode, urljoin, urlsplit

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.staticfiles import finders
from django.http import Http404, HttpResponse
from django.test import RequestFactory
from django.urls import resolve, reverse

from leaderboard.closed.standings import listed_entries
from leaderboard.releases.models import Release
from leaderboard.web import exports
from leaderboard.web.archive import results
from leaderboard.web.selection import select_on

STYLE = "site/archive.css"
# Users' text is escaped in a page, with its quotes, so these match only what the templates wrote.
_NEEDS_SERVER = re.compile(r"<(form|script)\b.*?</\1>", re.DOTALL)
_LINK = re.compile(r' (href|src)="([^"]*)"')


class Page(NamedTuple):
    """A file of the copy, with the path and the query that the site gives it at."""

    file: str
    path: str
    query: str = ""


def archive_files(release: Release) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the content of each file of a frozen board's copy, which opens at index.html."""
    yield results.TABLE, results.final_table(release).encode()
    yield results.PROVENANCE, results.provenance(release).encode()
    yield from _Copy(release).files()


class _Copy:
    """Follows the links from a board to its other views, its entries and its release's card."""

    def __init__(self, release: Release) -> None:
        self.release = release
        self.board_path = reverse("release-board", args=[release.name])
        self.file_by_path = {
            release.get_absolute_url(): "release.html",
            reverse("generalisation", args=[release.name]): "generalisation.html",
        }
        for run in release.runs.listed().values_list("pk", flat=True):
            self.file_by_path[reverse("entry", args=[run])] = f"entry-{run}.html"
        for entry in listed_entries(release):
            self.file_by_path[entry.get_absolute_url()] = f"closed-{entry.pk}.html"
        self.first_view = self._view({})
        self.board_pages: dict[str, Page | None] = {}
        self.waiting = deque([Page("index.html", self.board_path)])
        self.known = set(self.waiting)

    def files(self) -> Iterator[tuple[str, bytes]]:
        while self.waiting:
            page = self.waiting.popleft()
            if page.path.startswith(settings.STATIC_URL):
                yield page.file, Path(str(finders.find(page.path.removeprefix(settings.STATIC_URL)))).read_bytes()
            elif page.file.endswith(".html"):
                yield page.file, self._standalone(page, _get(page).content.decode()).encode()
            else:
                yield page.file, _get(page).content

    def _standalone(self, page: Page, source: str) -> str:
        """Take a page's forms and scripts out, point its links at files, and undo those that lead to none."""

        def relink(match: re.Match[str]) -> str:
            attribute, link = match[1], html.unescape(match[2])
            if link.startswith("#") or urlsplit(link).netloc or link.startswith("data:"):
                return match[0]
            address = urlsplit(urljoin(page.path, link))
            if (target := self._page_at(address.path, address.query)) is None:
                return ""
            if target not in self.known:
                self.known.add(target)
                self.waiting.append(target)
            fragment = f"#{address.fragment}" if address.fragment else ""
            return f' {attribute}="{html.escape(target.file + fragment)}"'

        source = source.replace("</head>", f'<link rel="stylesheet" href="{settings.STATIC_URL}{STYLE}">\n</head>', 1)
        source = source.replace(f'class="brand" href="{reverse("board")}"', f'class="brand" href="{self.board_path}"')
        return _LINK.sub(relink, _NEEDS_SERVER.sub("", source))

    def _page_at(self, path: str, query: str) -> Page | None:
        """Return the page of the copy that stands for an address, if there is one."""
        if path.startswith(settings.STATIC_URL):
            return Page(path.removeprefix("/"), path)
        if path == self.board_path:
            if query not in self.board_pages:
                self.board_pages[query] = self._board_page(dict(parse_qsl(query)))
            return self.board_pages[query]
        return Page(self.file_by_path[path], path) if path in self.file_by_path and not query else None

    def _board_page(self, query: dict[str, str]) -> Page | None:
        """Give each view of the board one page, however many addresses lead to it."""
        if "device" in query:
            return None
        try:
            view = self._view(query)
        except Http404:
            return None
        if query.get("page", "1") != "1":
            view["page"] = query["page"]
        if format_name := query.get("format"):
            view.pop("order", None)
            if view["view"] == "ranking":  # its table has every metric
                del view["sort"]
            file = f"{_file_stem(view)}.{exports.FORMATS[format_name].suffix}"
            return Page(file, self.board_path, urlencode(view | {"format": format_name}))
        if view == self.first_view:
            return Page("index.html", self.board_path)
        return Page(f"{_file_stem(view)}.html", self.board_path, urlencode(view))

    def _view(self, query: dict[str, str]) -> dict[str, str]:
        """Return the parameters that decide what a view shows, with their defaults filled in."""
        selection = select_on(self.release, query)
        view = {"view": selection.view, "suite": selection.slice.suite}
        if selection.slice.facet:
            view["slice"] = selection.slice.key.partition("/")[2]
        if selection.view == "accusations":
            return view | {"threshold": selection.threshold, "order": selection.ordered_by.key}
        return view | {"sort": selection.by.key}


def _file_stem(view: dict[str, str]) -> str:
    """Join a view's parameters into a name that is safe both on disk and in a link."""
    return "~".join(quote(value, safe="").replace("%", "_") for value in view.values())


def _get(page: Page) -> HttpResponse:
    """Ask the site's own view for a page, as a stranger at its public address."""
    site = urlsplit(settings.SITE_URL)
    request = RequestFactory().get(
        page.path, QUERY_STRING=page.query, secure=site.scheme == "https", HTTP_HOST=site.netloc
    )
    request.user = AnonymousUser()
    view, args, kwargs = resolve(page.path)
    return view(request, *args, **kwargs)
