"""A board's view as a table, in each format that it can be downloaded in."""

import csv
import io
import json
import re
from collections.abc import Callable
from typing import NamedTuple

from django.http import HttpResponse

from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import METRICS, TARGET_FPRS
from evaluator.metrics.operating import AtThreshold, Rate
from evaluator.reporting.escaping import latex_text, markdown_text, spreadsheet_text
from leaderboard.releases.catalogue import degrees_of, languages_in
from leaderboard.results import ranking
from leaderboard.results.roster import Entry
from leaderboard.web.selection import Selection


class Figure(NamedTuple):
    """A cell that holds a value with its interval. An empty one still takes its three columns."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


Scalar = str | float | None
Row = dict[str, Scalar | Figure]


class Format(NamedTuple):
    """A kind of download, with the function that writes it."""

    label: str
    suffix: str
    content_type: str
    write: Callable[[list[Row]], str]


# The headings of a table that has no rows.
EMPTY_HEADINGS = ["rank", "name"]
NO_RATES = AtThreshold(flagged=None, caught=None)


def rows_of(selection: Selection) -> list[Row]:
    """Return a row for each entry, with the columns of the chosen view."""
    entries = selection.entries
    if selection.view == "accusations":
        entries = ranking.with_details(entries, selection.slice.key)
        is_whole = not selection.slice.facet
        degrees = list(degrees_of(selection.release)) if is_whole else []
        languages = languages_in(selection.release, selection.slice.suite) if is_whole else []
        return [
            _identity_cells(entry)
            | _accusation_cells(entry, selection.threshold)
            | _writer_cells(entry, selection.threshold, degrees, languages if len(languages) > 1 else [])
            for entry in entries
        ]
    if selection.view == "plots":
        by_suite = selection.suite_figures(entries)
        return [_identity_cells(entry) | _plot_cells(entry, by_suite[entry.id]) for entry in entries]
    return [_identity_cells(entry) | _ranking_cells(entry) for entry in entries]


def download(selection: Selection, format_name: str) -> HttpResponse:
    """Answer with a view of the board as a file, in one of `FORMATS`."""
    chosen = FORMATS[format_name]
    stem = f"{selection.release.name}-{selection.slice.key}-{selection.view}"
    safe_stem = re.sub(r"[^\w.-]+", "-", stem, flags=re.ASCII)
    return HttpResponse(
        chosen.write(rows_of(selection)),
        content_type=f"{chosen.content_type}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{safe_stem}.{chosen.suffix}"'},
    )


def _identity_cells(entry: Entry) -> Row:
    """Return the cells that every view starts with."""
    rank = Figure() if entry.rank is None else Figure(entry.rank, *entry.rank_range or ())
    name = f"{entry.name} (withdrawn)" if entry.removed == "withdrawn" else entry.name
    return {"rank": rank, "name": name, "by": entry.team or entry.owner, "kind": entry.kind, "flag": entry.flag}


def _ranking_cells(entry: Entry) -> Row:
    row: Row = {"attempts": entry.attempts}
    for metric in METRICS:
        row[metric.key] = figure(entry.metrics[metric.key])
    return row | {"owner_attempts": entry.owner_attempts, "unseen_share": entry.unseen_share}


def _plot_cells(entry: Entry, by_suite: dict[str, Interval | None]) -> Row:
    row: Row = {"texts_per_second": entry.texts_per_second, "device": entry.device}
    return row | {suite: figure(interval) for suite, interval in by_suite.items()}


def _accusation_cells(entry: Entry, threshold: str) -> Row:
    """Return an entry's rates at one of the two thresholds. Only a whole suite has worst cases."""
    assert entry.details is not None
    rates = _rates_at(entry, threshold)
    most_flagged, least_caught = rates.get("most_flagged"), rates.get("least_caught")
    row: Row = {
        "flagged_per_1000": _per_thousand(rates["flagged"]),
        "worst_flagged_per_1000": _per_thousand(most_flagged),
        "non_native_flagged_per_1000": _per_thousand(rates.get("non_native")),
        "caught": figure(rates["caught"]),
        "worst_caught": figure(least_caught),
        "worst_flagged_slice": most_flagged["slice"] if most_flagged else None,
        "worst_caught_slice": least_caught["slice"] if least_caught else None,
    }
    return row | {f"tpr_at_{rate}_fpr": entry.details["tpr"][rate] for rate in TARGET_FPRS}


def _writer_cells(entry: Entry, threshold: str, degrees: list[str], languages: list[str]) -> Row:
    """Return an entry's rates at each degree of polish and in each language."""
    rates = _rates_at(entry, threshold)
    row: Row = {}
    for degree in degrees:
        row[f"{degree}_flagged_per_1000"] = _per_thousand(rates.get("polished", {}).get(degree))
    if languages:
        row["made_for"] = " ".join(entry.languages)
    for language in languages:
        in_language = rates.get("languages", {}).get(language, NO_RATES)
        row[f"{language}_flagged_per_1000"] = _per_thousand(in_language["flagged"])
        row[f"{language}_caught"] = figure(in_language["caught"])
    return row


def _rates_at(entry: Entry, threshold: str) -> AtThreshold:
    assert entry.details is not None
    return entry.details["dev" if threshold == "dev" else "half"] or NO_RATES


def figure(interval: Interval | Rate | None) -> Figure:
    return Figure(interval["value"], interval["low"], interval["high"]) if interval else Figure()


def _per_thousand(rate: Rate | None) -> Figure:
    if rate is None:
        return Figure()
    return Figure(*(round(1000 * share, 1) for share in (rate["value"], rate["low"], rate["high"])))


def _flatten(row: Row) -> dict[str, Scalar]:
    """Give a figure's value and each end of its interval a column of its own, for programs to read."""
    flat: dict[str, Scalar] = {}
    for name, cell in row.items():
        if isinstance(cell, Figure):
            flat |= {name: cell.value, f"{name}_low": cell.low, f"{name}_high": cell.high}
        else:
            flat[name] = cell
    return flat


def _json(rows: list[Row]) -> str:
    return json.dumps([_flatten(row) for row in rows], indent=1) + "\n"


def _csv(rows: list[Row]) -> str:
    flat = [_flatten(row) for row in rows]
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_escape_formula, flat[0] if flat else EMPTY_HEADINGS))
    writer.writerows(map(_escape_formula, row.values()) for row in flat)
    return out.getvalue()


def _escape_formula(cell: Scalar) -> Scalar:
    return spreadsheet_text(cell) if isinstance(cell, str) else cell


def _for_print(rows: list[Row], escape: Callable[[str], str], dash: str) -> list[list[str]]:
    """Return the headings and rows as text. A figure shares a cell with its interval, and empty columns are dropped."""

    def text_of(cell: Scalar | Figure) -> str:
        if not isinstance(cell, Figure):
            return "" if cell is None else escape(str(cell))
        if cell.value is None:
            return ""
        return str(cell.value) if cell.low is None else f"{cell.value} ({cell.low}{dash}{cell.high})"

    names = [name for name in rows[0] if any(text_of(row[name]) for row in rows)] if rows else EMPTY_HEADINGS
    headings = [escape(name.replace("_", " ")) for name in names]
    return [headings, *([text_of(row[name]) for name in names] for row in rows)]


def _markdown(rows: list[Row]) -> str:
    headings, *body = _for_print(rows, markdown_text, "\N{EN DASH}")
    return "".join(f"| {' | '.join(line)} |\n" for line in (headings, ["---"] * len(headings), *body))


def _latex(rows: list[Row]) -> str:
    table = _for_print(rows, latex_text, "--")
    first, *rest = (" & ".join(line) + r" \\" for line in table)
    lines = [
        rf"\begin{{tabular}}{{{'l' * len(table[0])}}}",
        r"\hline",
        first,
        r"\hline",
        *rest,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


FORMATS = {
    "csv": Format("CSV", "csv", "text/csv", _csv),
    "json": Format("JSON", "json", "application/json", _json),
    "markdown": Format("Markdown", "md", "text/markdown", _markdown),
    "latex": Format("LaTeX", "tex", "application/x-tex", _latex),
}
