"""A board of 1,000 entries, served by two web processes, with the load coming from the same machine."""

import http.client
import itertools
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from benchmarks import inputs
from benchmarks.deployment import Deployment
from benchmarks.table import Row, timed

ENTRIES, MANY_ENTRIES = 1000, 3000
SECONDS, CONNECTIONS = 5, 8


def get(connection: http.client.HTTPConnection, path: str) -> float:
    def ask() -> None:
        connection.request("GET", path)
        response = connection.getresponse()
        assert (response.status, bool(response.read())) == (200, True), path

    return timed(ask)[1]


def rate(host: str, paths: list[str]) -> float:
    def ask_until(end: float) -> int:
        connection, cycle = http.client.HTTPConnection(host), itertools.cycle(paths)
        return sum(bool(get(connection, path)) for path in itertools.takewhile(lambda _: time.monotonic() < end, cycle))

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return sum(pool.map(ask_until, [time.monotonic() + SECONDS] * CONNECTIONS)) / SECONDS


def fill(site: Deployment, count: int) -> list[float]:
    """Add so many entries, and return the figures that `crowd.fill` prints."""
    script = f"from benchmarks.crowd import fill; fill({count})"
    return list(map(float, site.run("manage", "shell", "-v0", "-c", script).split()))


def rows(corpora: Path) -> Iterator[Row]:
    with Deployment(inputs.release("starter", corpora), workers=0) as site:
        reranking, _, ranges, peak = fill(site, MANY_ENTRIES)
        notes = f"In {peak / 1e6:.0f} MB. The whole board takes {reranking:.2f} s"
        yield Row(f"Rank ranges for {MANY_ENTRIES:,} entries", "", None, ranges, "1 s", notes)
    with Deployment(inputs.release("corpora", corpora), workers=0) as site:
        reranking, preparing, *_ = fill(site, ENTRIES)
        yield Row(
            f"Re-ranking {ENTRIES:,} entries for a new one",
            "",
            None,
            reranking,
            "1 s",
            f"Every other slice follows in {preparing:.0f} s",
        )
        host, slices = site.url.removeprefix("http://"), site.api.json("releases/corpora")["slices"]
        queries = [urlencode({"suite": part["suite"], "slice": part["key"].partition("/")[2]}) for part in slices]
        for title, start in (
            ("The board", "/?"),
            ("The API, 100 a page", "/api/v1/leaderboard?page=1&"),
            ("The API, unpaged", "/api/v1/leaderboard?"),
        ):
            paths, connection = [start + query for query in queries], http.client.HTTPConnection(host)
            median, first = np.percentile([get(connection, path) for path in paths], [50, 95])
            rate(host, paths)  # so that both processes have seen every page
            notes = f"{len(paths)} first requests, median {median:.3f} s. Then {rate(host, paths):,.0f} requests/s"
            yield Row(f"{title}, 95th percentile", "", None, first, "0.1 s; 500/s", notes)
