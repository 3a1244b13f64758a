"""A closed entry among the board's entries, on the texts that it scored."""

from typing import NamedTuple

from evaluator.metrics.bootstrap import Interval, Verdict, verdict
from evaluator.metrics.names import OVERALL, Metric
from evaluator.metrics.ranks import ranks
from evaluator.reporting.results import metric_named
from leaderboard.closed.models import ClosedEntry
from leaderboard.closed.recording import estimate_of, figure_and_difference
from leaderboard.releases.models import Release
from leaderboard.results.comparison import default_metric
from leaderboard.results.ranking import board


class Row(NamedTuple):
    """A detector on a closed entry's texts. The `difference` and `verdict` are against that entry, which has none.

    An entry that has been taken off a frozen board has no `url`.
    """

    name: str
    kind: str
    url: str | None
    figure: Interval
    difference: Interval | None = None
    verdict: Verdict | None = None
    rank: int | None = None


class Standings(NamedTuple):
    """The rows in order of one metric, among them the closed `entry`'s own. So many others are `pending`."""

    entry: ClosedEntry
    by: Metric
    rows: list[Row]
    pending: int

    @property
    def own(self) -> Row:
        return next(row for row in self.rows if row.verdict is None)

    @property
    def better(self) -> int:
        """How many of the others are clearly better."""
        return sum(row.verdict == "better" for row in self.rows)

    @property
    def worse(self) -> int:
        return sum(row.verdict == "worse" for row in self.rows)

    @property
    def unclear(self) -> int:
        return sum(row.verdict == "unclear" for row in self.rows)


def listed_entries(release: Release) -> list[ClosedEntry]:
    """Return the closed entries that anyone may see, latest first. A blind task has none until its reveal."""
    if release.awaits_reveal:
        return []
    return list(release.closed_entries.filter(findings__isnull=False, is_listed=True))


def standings_of(entry: ClosedEntry) -> Standings:
    """Set a scored entry against the board's rows, and against the closed entries that scored the same texts."""
    assert entry.findings is not None
    by = metric_named(default_metric(entry.release))
    own_figure = entry.findings.figures[OVERALL].metrics[by.key]
    assert own_figure is not None
    rows = [Row(entry.name, "closed", entry.get_absolute_url(), own_figure)]

    def add(name: str, kind: str, url: str | None, figure: Interval | None, difference: Interval | None) -> None:
        if figure and difference:
            rows.append(
                Row(name, kind, url, figure, difference, verdict(difference, higher_is_better=by.higher_is_better))
            )

    for other in listed_entries(entry.release):
        if other != entry and (other.sample, other.refused) == (entry.sample, entry.refused):
            add(other.name, "closed", other.get_absolute_url(), *figure_and_difference(estimate_of(other), entry))
    results = {result.run_id: result for result in entry.sample_results.all()}
    on_board = board(entry.release)
    for row in on_board:
        if result := results.get(row.id):
            add(row.name, row.kind, None if row.removed else f"/entries/{row.id}/", result.figure, result.difference)
    rows.sort(key=lambda row: row.figure["value"], reverse=by.higher_is_better)
    if not entry.release.manifest.is_human_only:  # where a detector that flags nothing would lead
        places = ranks([row.figure["value"] for row in rows], higher_is_better=by.higher_is_better)
        rows = [row._replace(rank=rank) for row, rank in zip(rows, places, strict=True)]
    return Standings(entry, by, rows, pending=sum(row.id not in results for row in on_board))
