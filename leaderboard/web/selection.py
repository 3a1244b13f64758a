"""Which board a request asks for. Pages, exports and the API read the same parameters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from django.http import Http404

from evaluator.data.language import ENGLISH, language_code
from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import METRICS, OVERALL, THRESHOLDS, Metric, ThresholdName
from evaluator.packages.languages import covers
from evaluator.release.roles import is_polished, sets_thresholds
from leaderboard.releases.catalogue import Catalogue, SliceInfo, catalogue_of, degrees_of, languages_in
from leaderboard.releases.models import Release
from leaderboard.results import accusations, ranking
from leaderboard.results.accusations import Column, EntryRates
from leaderboard.results.models import Result
from leaderboard.results.roster import UNKNOWN, Entry
from leaderboard.web.lookups import release_named

VIEWS = {"ranking": "Ranking", "accusations": "False accusations", "plots": "Plots"}
FILTERS = ("family", "size", "licence", "made_for", "training")
TRAINING = {"unseen": "Unseen", "seen": "Seen", UNKNOWN: "Undeclared"}

# A request's parameters, by name.
Query = Mapping[str, str | None]


@dataclass(frozen=True)
class Selection:
    """One view of a board: its release and slice, the metric that it is ranked `by`, and the reader's filters.

    `order` is the column that the reader has asked to order the false accusations by, if any.
    """

    release: Release
    catalogue: Catalogue
    slice: SliceInfo
    by: Metric
    view: str
    threshold: ThresholdName
    order: str
    every_version: bool
    search: str
    filters: dict[str, str]

    @cached_property
    def all_entries(self) -> list[Entry]:
        """The ranked entries, before the search and the filters."""
        return ranking.board(self.release, self.slice.key, self.by, every_version=self.every_version)

    @cached_property
    def entries(self) -> list[Entry]:
        """The ranked entries that pass the search and the filters. They keep their ranks on the whole board."""
        return self._filtered(self.all_entries)

    @cached_property
    def unranked(self) -> list[Entry]:
        """The entries that failed a test of integrity, and pass the search and the filters."""
        return self._filtered(ranking.unranked(self.release, every_version=self.every_version))

    @cached_property
    def all_rates(self) -> list[EntryRates]:
        """The rates of the ranked entries, before the search and the filters."""
        return accusations.rates_of(self.all_entries, self.slice.key, self.threshold)

    @cached_property
    def columns(self) -> list[Column]:
        """The columns of false accusations that this slice has."""
        return accusations.columns_of(self.all_rates)

    @cached_property
    def ordered_by(self) -> Column:
        """The column that orders the false accusations: the one asked for, if this slice has it."""
        return accusations.first_of([self.order], self.columns)

    @cached_property
    def rates(self) -> list[EntryRates]:
        """The rates of the entries that pass the search and the filters, in order."""
        passed = {entry.id for entry in self.entries}
        return accusations.ordered([row for row in self.all_rates if row.entry.id in passed], self.ordered_by)

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that this slice has."""
        return _metrics_of(self.slice)

    @property
    def degrees(self) -> dict[str, str]:
        """The degrees of polish, with their titles, where they belong: overall and on a polished suite."""
        polished = [suite.name for suite in self.release.suites if is_polished(suite)]
        return degrees_of(self.release) if self.slice.key in (OVERALL, *polished) else {}

    @property
    def languages(self) -> list[str]:
        """The languages that have rates of their own, if there are several."""
        languages = [] if self.slice.facet else languages_in(self.release, self.slice.suite)
        return languages if len(languages) > 1 else []

    def suite_figures(self, entries: list[Entry]) -> dict[int, dict[str, Interval | None]]:
        """Return each entry's figure on each suite, in the metric that orders the board."""
        suites = [suite.name for suite in self.release.suites]
        figures: dict[int, dict[str, Interval | None]] = {entry.id: dict.fromkeys(suites) for entry in entries}
        results = Result.objects.filter(run__in=figures, slice__in=suites)
        for run, suite, metrics in results.values_list("run", "slice", "metrics"):
            figures[run][suite] = metrics[self.by.key]
        return figures

    def values_for(self, name: str, entry: Entry) -> list[str]:
        """Return the values of the filter called `name` that an entry passes."""
        if name == "made_for":
            return self._languages_passed(entry)
        return [self._training_status(entry) if name == "training" else getattr(entry, name)]

    @cached_property
    def _languages_offered(self) -> set[str]:
        """The release's languages, and any other that the reader has asked for."""
        stated = {language for suite in self.release.suites for language in suite.languages}
        return stated | {self.filters.get("made_for", ENGLISH).casefold()} - {UNKNOWN}

    def _languages_passed(self, entry: Entry) -> list[str]:
        if not entry.languages:
            return [UNKNOWN]
        return [language for language in self._languages_offered if covers(entry.languages, language)]

    def _training_status(self, entry: Entry) -> str:
        """Say whether an entry was trained on a source of the chosen suite or, overall, of any ranked suite."""
        if self.slice.suite == OVERALL:
            if entry.unseen_share is None:
                return UNKNOWN
            return "unseen" if entry.unseen_share == 1 else "seen"
        if self.slice.suite in entry.seen_suites:
            return "seen"
        return "unseen" if self.slice.suite in entry.unseen_suites else UNKNOWN

    def _filtered(self, entries: list[Entry]) -> list[Entry]:
        for name, value in self.filters.items():
            entries = [
                entry for entry in entries if value.casefold() in map(str.casefold, self.values_for(name, entry))
            ]
        for word in self.search.casefold().split():
            entries = [entry for entry in entries if word in _searchable_text(entry)]
        return entries


def select(query: Query, release_name: str | None = None) -> Selection | None:
    """Read a request's parameters as a view of a board. Return None while no release is current."""
    release = release_named(release_name or query.get("release"))
    return select_on(release, query) if release else None


def select_on(release: Release, query: Query) -> Selection:
    """Read parameters as a view of this release's board."""
    if release.awaits_reveal:  # it has no ranked runs, but even the names of its slices come from hidden text
        raise Http404(f"{release} is a blind shared task. Its board is revealed once it has closed.")
    catalogue = catalogue_of(release)
    suite = one_of(query, "suite", [key for key, info in catalogue.items() if not info.facet], OVERALL)
    within = [key.partition("/")[2] for key, info in catalogue.items() if info.suite == suite and info.facet]
    facet_and_value = one_of(query, "slice", within, "")
    chosen = catalogue[f"{suite}/{facet_and_value}" if facet_and_value else suite]
    if language := query.get("language"):
        chosen = _in_language(catalogue, chosen, language)
    one_of(query, "training", TRAINING, "")  # the other filters take any value
    by, metrics = metric_of(query, "sort"), _metrics_of(chosen)
    threshold = one_of(query, "threshold", THRESHOLDS, "dev" if sets_thresholds(release.manifest) else "half")
    return Selection(
        release=release,
        catalogue=catalogue,
        slice=chosen,
        by=by if by in metrics else metrics[0],
        view=one_of(query, "view", VIEWS, "accusations" if release.manifest.is_human_only else "ranking"),
        threshold="dev" if threshold == "dev" else "half",
        order=one_of(query, "order", accusations.COLUMNS, ""),
        every_version=one_of(query, "versions", ["latest", "all"], "latest") == "all",
        search=(query.get("q") or "")[:100],
        filters={name: value for name in FILTERS if (value := query.get(name))},
    )


def _metrics_of(info: SliceInfo) -> list[Metric]:
    """List the metrics that are defined on a slice. On human text alone, that is only Brier."""
    return [metric for metric in METRICS if info.machine or metric.key == "brier"]


def _in_language(catalogue: Catalogue, within: SliceInfo, language: str) -> SliceInfo:
    """Return the part of a suite that is in one language. Overall, that is the first suite or slice that is."""
    if within.facet and within.facet != "language":
        raise Http404("Choose either a language or another slice: the two cannot be combined.")
    candidates: dict[str, SliceInfo] = {}
    for info in catalogue.values():
        if len(info.languages) == 1 and info.facet in ("", "language") and within.suite in (OVERALL, info.suite):
            candidates.setdefault(info.languages[0], info)
    return candidates[one_of({"language": language_code(language) or language}, "language", candidates, "")]


def metric_of(query: Query, name: str, default: str = "auroc") -> Metric:
    """Return the metric that a parameter names."""
    metrics = {metric.key: metric for metric in METRICS}
    return metrics[one_of(query, name, metrics, default)]


def one_of(query: Query, name: str, known: Collection[str], default: str) -> str:
    """Return a parameter's value, or the default. An unknown value is a 404 that lists the known ones."""
    value = query.get(name)
    if value and value not in known:
        raise Http404(f"The {name} must be one of: {', '.join(known)}." if known else f"Choose a suite with a {name}.")
    return value or default


def _searchable_text(entry: Entry) -> str:
    return f"{entry.name} {entry.owner or ''} {entry.team or ''}".casefold()
