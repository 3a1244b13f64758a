"""A board's view as a table, in each format that it can be downloaded in."""

import csv
import io
import json
import re
from collections.abc import Callable
from typing import Any

from django.http import HttpResponse

from evaluator.metrics.names import METRICS, TARGET_FPRS
from leaderboard.latex import latex_text
from leaderboard.results import ranking
from leaderboard.results.roster import Entry
from leaderboard.web.charts.plots import suite_figures
from leaderboard.web.selection import Selection

Row = dict[str, Any]

_BOUNDS = {"value": "", "low": "_low", "high": "_high"}


def rows_of(selection: Selection) -> list[Row]:
    """A value is text, a number or a figure with its interval."""
    entries = selection.entries
    if selection.view == "accusations":
        return [_who(e) | _accusations(e, selection) for e in ranking.with_details(entries, selection.part["key"])]
    if selection.view == "plots":
        suites = suite_figures(selection, entries)
        return [_who(e) | {"texts_per_second": e.texts_per_second, "device": e.device} | suites[e.id] for e in entries]
    return [
        _who(e)
        | {"attempts": e.attempts}
        | {m.key: e.metrics[m.key] or {} for m in METRICS}
        | {"owner_attempts": e.owner_attempts, "unseen_share": e.unseen_share}
        for e in entries
    ]


def download(selection: Selection, form: str) -> HttpResponse:
    suffix, content_type, write = FORMATS[form]
    name = re.sub(
        r"[^\w.-]+", "-", f"{selection.release.name}-{selection.part['key']}-{selection.view}", flags=re.ASCII
    )
    headers = {"Content-Disposition": f'attachment; filename="{name}.{suffix}"'}
    return HttpResponse(write(rows_of(selection)), content_type=f"{content_type}; charset=utf-8", headers=headers)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", " ".join(text.split()))


def _who(entry: Entry) -> Row:
    best, worst = entry.rank_range or (None, None)
    rank = {} if entry.rank is None else {"value": entry.rank, "low": best, "high": worst}
    name = f"{entry.name} (withdrawn)" if entry.removed == "withdrawn" else entry.name
    return {"rank": rank, "name": name, "by": entry.team or entry.owner, "kind": entry.kind, "flag": entry.flag}


def _accusations(entry: Entry, selection: Selection) -> Row:
    details = entry.details or {}
    at, row = details.get(selection.threshold) or {}, Row()
    for name, key in (("flagged", "flagged"), ("worst_flagged", "most_flagged"), ("non_native_flagged", "non_native")):
        row[f"{name}_per_1000"] = {bound: round(1000 * at[key][bound], 1) for bound in _BOUNDS} if at.get(key) else {}
    for name, key in (("caught", "caught"), ("worst_caught", "least_caught")):
        row[name] = {bound: at[key][bound] for bound in _BOUNDS} if at.get(key) else {}
    for name, key in (("worst_flagged_slice", "most_flagged"), ("worst_caught_slice", "least_caught")):
        row[name] = (at.get(key) or {}).get("slice")
    return row | {f"tpr_at_{rate}_fpr": details.get("tpr", {}).get(rate) for rate in TARGET_FPRS}


def _flat(rows: list[Row]) -> list[Row]:
    """A column for each figure and for each end of its interval."""

    def cells(name: str, value: Any) -> Row:
        return {name + end: value.get(b) for b, end in _BOUNDS.items()} if isinstance(value, dict) else {name: value}

    return [{key: cell for pair in row.items() for key, cell in cells(*pair).items()} for row in rows]


def _csv(rows: list[Row]) -> str:
    def inert(value: Any) -> Any:  # a spreadsheet would run these as formulas
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+@-]|[\t\r]", value) else value

    flat, out = _flat(rows), io.StringIO()
    table = [[*flat[0]], *(row.values() for row in flat)] if flat else [["rank", "name"]]
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows(map(inert, line) for line in table)
    return out.getvalue()


def _written(rows: list[Row], text: Callable[[str], str], dash: str) -> list[list[str]]:
    """For print: a figure and its interval share a cell, and a column with nothing in it is left out."""

    def cell(value: Any) -> str:
        if not isinstance(value, dict):
            return "" if value is None else text(str(value))
        if value.get("low") is None:
            return str(value.get("value", ""))
        return f"{value['value']} ({value['low']}{dash}{value['high']})"

    names = [name for name in rows[0] if any(cell(row[name]) for row in rows)] if rows else ["rank", "name"]
    return [[text(name.replace("_", " ")) for name in names], *([cell(row[name]) for name in names] for row in rows)]


def _markdown(rows: list[Row]) -> str:
    headings, *body = _written(rows, markdown_text, "\N{EN DASH}")
    return "".join(f"| {' | '.join(line)} |\n" for line in (headings, ["---"] * len(headings), *body))


def _latex(rows: list[Row]) -> str:
    table = _written(rows, latex_text, "--")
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


FORMATS: dict[str, tuple[str, str, Callable[[list[Row]], str]]] = {
    "csv": ("csv", "text/csv", _csv),
    "json": ("json", "application/json", lambda rows: json.dumps(_flat(rows), indent=1) + "\n"),
    "markdown": ("md", "text/markdown", _markdown),
    "latex": ("tex", "application/x-tex", _latex),
}
