"""A board's view as a table, in each format that it can be downloaded in."""

import csv
import io
import json
import re
from collections.abc import Callable
from typing import NamedTuple

from django.http import HttpResponse

from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import METRICS, TARGET_FPRS, THRESHOLDS
from evaluator.metrics.operating import Rate
from evaluator.reporting.escaping import latex_text, markdown_text, spreadsheet_text
from leaderboard.releases.audits import audit_of
from leaderboard.results.accusations import NO_RATES, EntryRates
from leaderboard.results.roster import Entry
from leaderboard.web.selection import Selection


class Figure(NamedTuple):
    """A cell that holds a value with its interval. An empty one still takes its three columns."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


Scalar = str | float | None
Row = dict[str, Scalar | Figure]


class Table(NamedTuple):
    """Rows, with what is true of them all. Programs get those `facts` as more columns, and readers a `caption`."""

    rows: list[Row]
    facts: Row
    caption: str


class Format(NamedTuple):
    """A kind of download, with the function that writes it."""

    label: str
    suffix: str
    content_type: str
    write: Callable[[Table], str]


# The headings of a table that has no rows.
EMPTY_HEADINGS = ["rank", "name"]
THRESHOLD_RULES = {
    "dev": "a text is flagged above the score that at most 1% of human dev texts pass",
    "half": "a text is flagged above a probability of 0.5",
}


def rows_of(selection: Selection) -> dict[int, Row]:
    """Return each entry's row by its id, in order, with the columns of the chosen view."""
    entries = {entry.id: entry for entry in selection.entries}
    if selection.view == "accusations":
        degrees, languages = list(selection.degrees), selection.languages
        cells = {
            row.entry.id: _accusation_cells(row) | _writer_cells(row, degrees, languages) for row in selection.rates
        }
    elif selection.view == "plots":
        by_suite = selection.suite_figures(selection.entries)
        cells = {run: _plot_cells(entry, by_suite[run]) for run, entry in entries.items()}
    else:
        cells = {run: _ranking_cells(entry) for run, entry in entries.items()}
    return {
        run: _identity_cells(entries[run], with_version=selection.every_version) | row for run, row in cells.items()
    }


def table_of(selection: Selection) -> Table:
    """Return the chosen view, with all that is needed to read it away from the site."""
    release, audit = selection.release, audit_of(selection.release)
    facts: Row = {
        "release": release.name,
        "slice": selection.slice.key,
        "metric": selection.by.key,
        "audit": "passed" if audit.passed else "failed",
        "warning": " ".join(filter(None, ["Demo data." if release.manifest.demo else "", audit.warning])),
    }
    sentences = [f"{release.title} release: {selection.slice.title}. Ranks are by {selection.by.label}."]
    if selection.view == "accusations":
        by = selection.ordered_by
        facts["order"] = by.key
        sentences.append(f"Rows are in order of: {by.label.lower()}, {by.unit}.")
        sentences.append(f"{THRESHOLDS[selection.threshold]}: {THRESHOLD_RULES[selection.threshold]}.")
    elif selection.view == "plots":
        sentences.append(f"Each suite's column is its {selection.by.label}.")
    sentences += ["Brackets hold 95% intervals.", str(facts["warning"])]
    return Table(list(rows_of(selection).values()), facts, caption=" ".join(sentences).strip())


def download(selection: Selection, format_name: str) -> HttpResponse:
    """Answer with a view of the board as a file, in one of `FORMATS`."""
    chosen = FORMATS[format_name]
    measure = selection.threshold if selection.view == "accusations" else selection.by.key
    stem = f"{selection.release.name}-{selection.slice.key}-{selection.view}-{measure}"
    safe_stem = re.sub(r"[^\w.-]+", "-", stem, flags=re.ASCII)
    return HttpResponse(
        chosen.write(table_of(selection)),
        content_type=f"{chosen.content_type}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{safe_stem}.{chosen.suffix}"'},
    )


def _identity_cells(entry: Entry, *, with_version: bool) -> Row:
    """Return the cells that every view starts with."""
    rank = Figure() if entry.rank is None else Figure(entry.rank, *entry.rank_range or ())
    name = f"{entry.name} (withdrawn)" if entry.removed == "withdrawn" else entry.name
    row: Row = {"rank": rank, "name": name, "by": entry.team or entry.owner, "kind": entry.kind, "flag": entry.flag}
    return row | {"version": entry.version} if with_version else row


def _ranking_cells(entry: Entry) -> Row:
    row: Row = {"attempts": entry.attempts}
    for metric in METRICS:
        row[metric.key] = figure(entry.metrics[metric.key])
    return row | {"owner_attempts": entry.owner_attempts, "unseen_share": entry.unseen_share}


def _plot_cells(entry: Entry, by_suite: dict[str, Interval | None]) -> Row:
    row: Row = {"texts_per_second": entry.texts_per_second, "device": entry.device}
    return row | {suite: figure(interval) for suite, interval in by_suite.items()}


def _accusation_cells(shown: EntryRates) -> Row:
    """Return an entry's rates, and the threshold that they are at. Only a whole suite has worst cases."""
    rates = shown.rates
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
    row |= {f"tpr_at_{rate}_fpr": shown.tpr[rate] for rate in TARGET_FPRS}
    return row | {"threshold": shown.threshold, "threshold_note": shown.note}


def _writer_cells(shown: EntryRates, degrees: list[str], languages: list[str]) -> Row:
    """Return an entry's rates at each degree of polish and in each language."""
    rates = shown.rates
    row: Row = {}
    for degree in degrees:
        row[f"{degree}_flagged_per_1000"] = _per_thousand(rates.get("polished", {}).get(degree))
    if languages:
        row["made_for"] = " ".join(shown.entry.languages)
    for language in languages:
        in_language = rates.get("languages", {}).get(language, NO_RATES)
        row[f"{language}_flagged_per_1000"] = _per_thousand(in_language["flagged"])
        row[f"{language}_caught"] = figure(in_language["caught"])
    return row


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


def _json(table: Table) -> str:
    return json.dumps([_flatten(row | table.facts) for row in table.rows], indent=1) + "\n"


def _csv(table: Table) -> str:
    flat = [_flatten(row | table.facts) for row in table.rows]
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


def _markdown(table: Table) -> str:
    headings, *body = _for_print(table.rows, markdown_text, "\N{EN DASH}")
    lines = "".join(f"| {' | '.join(line)} |\n" for line in (headings, ["---"] * len(headings), *body))
    return f"{lines}\n{markdown_text(table.caption)}\n"


def _latex(table: Table) -> str:
    cells = _for_print(table.rows, latex_text, "--")
    first, *rest = (" & ".join(line) + r" \\" for line in cells)
    lines = [
        rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}",
        r"\hline",
        first,
        r"\hline",
        *rest,
        r"\hline",
        r"\end{tabular}",
        rf"\par{{\footnotesize {latex_text(table.caption)}\par}}",
    ]
    return "\n".join(lines) + "\n"


FORMATS = {
    "csv": Format("CSV", "csv", "text/csv", _csv),
    "json": Format("JSON", "json", "application/json", _json),
    "markdown": Format("Markdown", "md", "text/markdown", _markdown),
    "latex": Format("LaTeX", "tex", "application/x-tex", _latex),
}
