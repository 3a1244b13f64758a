"""Which board a request asks for. Pages, exports and the API read the same parameters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import Http404

from evaluator.metrics.names import METRICS, OVERALL, THRESHOLDS, Metric
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.results.roster import UNKNOWN, Entry

VIEWS = {"ranking": "Ranking", "accusations": "False accusations", "plots": "Plots"}
FILTERS = ("family", "size", "licence", "training")
TRAINING = {"unseen": "Unseen", "seen": "Seen", UNKNOWN: "Undeclared"}


@dataclass(frozen=True)
class Selection:
    """`part` is the slice's line in the release's catalogue."""

    release: Release
    catalogue: dict[str, dict[str, Any]]
    part: dict[str, Any]
    by: Metric
    view: str
    threshold: str
    every_version: bool
    search: str
    filters: dict[str, str]

    @cached_property
    def everyone(self) -> list[Entry]:
        return ranking.board(self.release, self.part["key"], self.by, every_version=self.every_version)

    @cached_property
    def entries(self) -> list[Entry]:
        """Those that pass the search and the filters. They keep their ranks on the whole board."""
        return self._filtered(self.everyone)

    @cached_property
    def unranked(self) -> list[Entry]:
        return self._filtered(ranking.unranked(self.release, every_version=self.every_version))

    def value_for(self, name: str, entry: Entry) -> str:
        """What a filter knows an entry by. Training data is set against the suite chosen, or all the ranked ones."""
        if name != "training":
            return getattr(entry, name)
        if (suite := self.part["suite"]) == OVERALL:
            return UNKNOWN if entry.unseen_share is None else "unseen" if entry.unseen_share == 1 else "seen"
        return "seen" if suite in entry.seen_suites else "unseen" if suite in entry.unseen_suites else UNKNOWN

    def _filtered(self, entries: list[Entry]) -> list[Entry]:
        for name, value in self.filters.items():
            entries = [entry for entry in entries if self.value_for(name, entry).casefold() == value.casefold()]
        for word in self.search.casefold().split():
            entries = [e for e in entries if word in f"{e.name} {e.owner or ''} {e.team or ''}".casefold()]
        return entries


def release_named(name: str | None) -> Release | None:
    """A published release, by default the current one."""
    if not name:
        return Release.current()
    if (release := Release.public().filter(name=name.replace("\0", "")).first()) is None:
        raise Http404(f"There is no release called {name!r:.60}.")
    return release


def select(query: Mapping[str, Any], release_name: str | None = None) -> Selection | None:
    """None while no release is current. A name that means nothing is a 404 that lists the ones that do."""
    if (release := release_named(release_name or query.get("release"))) is None:
        return None
    catalogue = catalogue_of(release)
    suite = one_of(query, "suite", [key for key, part in catalogue.items() if not part["facet"]], OVERALL)
    within = [key.partition("/")[2] for key, part in catalogue.items() if part["suite"] == suite and part["facet"]]
    part = catalogue["/".join(filter(None, [suite, one_of(query, "slice", within, "")]))]
    one_of(query, "training", TRAINING, "")
    return Selection(
        release,
        catalogue,
        part,
        metric_of(query, "sort", "auroc" if part["machine"] else "brier"),
        one_of(query, "view", VIEWS, "ranking"),
        one_of(query, "threshold", THRESHOLDS, "dev"),
        one_of(query, "versions", ["latest", "all"], "latest") == "all",
        (query.get("q") or "")[:100],
        {name: value for name in FILTERS if (value := query.get(name))},
    )


def metric_of(query: Mapping[str, Any], name: str, default: str = "auroc") -> Metric:
    metrics = {metric.key: metric for metric in METRICS}
    return metrics[one_of(query, name, metrics, default)]


def one_of(query: Mapping[str, Any], name: str, known: Collection[str], default: str) -> str:
    if (value := query.get(name)) and value not in known:
        raise Http404(f"The {name} must be one of: {', '.join(known)}." if known else f"Choose a suite with a {name}.")
    return value or default
