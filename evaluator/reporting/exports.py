"""A comparison written for a paper, a README or a spreadsheet."""

import csv
import io
from collections.abc import Callable, Iterator
from typing import Literal

from evaluator.reporting.escaping import latex_text, markdown_text, spreadsheet_text
from evaluator.reporting.results import RANKING_METRICS, Comparison, DetectorResult, Figures, figure_of
from evaluator.reporting.tables import Cell, Number, Table, tables_of

Format = Literal["latex", "markdown", "csv"]
Record = dict[str, str | float | None]

LATEX_PREAMBLE = r"% In the preamble: \usepackage{booktabs,graphicx,siunitx}"
INTERVALS = "Brackets hold 95% intervals."


def export(comparison: Comparison, format_name: Format) -> str:
    return _WRITERS[format_name](comparison)


def records(comparison: Comparison) -> list[Record]:
    """Return a flat record for each detector on all the texts, whose `slice` is "all", and on each slice."""
    columns = list(dict.fromkeys(column for breakdown in comparison["by"] for column in breakdown))
    rows = []
    for detector in comparison["detectors"]:
        overall = _record(detector, "all", detector, comparison["human"], comparison["machine"])
        best, worst = detector["rank_range"] or (None, None)
        ranks: Record = {"rank": detector["rank"], "rank_low": best, "rank_high": worst}
        # A column that shares a name with a figure takes a prefix.
        names = {column: f"by_{column}" if column in overall | ranks else column for column in columns}
        rows.append(overall | ranks | dict.fromkeys(names.values()))
        for key, figures in detector["slices"].items():
            values: Record = {names[column]: figures["values"].get(column) for column in columns}
            rows.append(
                _record(detector, key, figures, figures["human"], figures["machine"]) | dict.fromkeys(ranks) | values
            )
    return rows


def _record(detector: DetectorResult, key: str, figures: Figures, human: int, machine: int) -> Record:
    record: Record = {"detector": detector["name"], "slice": key, "human": human, "machine": machine}
    for metric in RANKING_METRICS:
        figure = figure_of(figures, metric)
        ends = (figure["value"], figure["low"], figure["high"]) if figure else (None, None, None)
        record |= zip((metric.key, f"{metric.key}_low", f"{metric.key}_high"), ends, strict=True)
    flagged = figures["flagged"]
    record["threshold"] = flagged["threshold"] if flagged else None
    for name, count in (("human", flagged and flagged["human"]), ("machine", flagged and flagged["machine"])):
        keys = (f"{name}_flagged", f"{name}_flagged_share", f"{name}_flagged_low", f"{name}_flagged_high")
        cells = (count["count"], count["count"] / count["of"], count["low"], count["high"]) if count else (None,) * 4
        record |= zip(keys, cells, strict=True)
    return record


def _csv(comparison: Comparison) -> str:
    rows = records(comparison)
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(spreadsheet_text, rows[0]))
    for row in rows:
        writer.writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row.values())
    return out.getvalue()


def _interval(number: Number) -> str:
    if number.low is None or number.high is None:
        return ""
    return f"[{number.text(number.low)}, {number.text(number.high)}]"


def _markdown(comparison: Comparison) -> str:
    return "\n".join(f"**{markdown_text(table.title)}**\n\n{_markdown_table(table)}" for table in tables_of(comparison))


def _markdown_table(table: Table) -> str:
    def text_of(cell: Cell) -> str:
        if not isinstance(cell, Number):
            return markdown_text(cell or "")
        value = cell.text(cell.value) + ("%" if cell.is_percent else "")
        value = f"**{value}**" if cell.is_best else value
        return f"{cell.count + ': ' if cell.count else ''}{value} {_interval(cell)}".strip()

    rule = ["---:" if is_numeric else "---" for _, is_numeric in table.columns]
    lines = [map(markdown_text, table.headings), rule, *(map(text_of, row) for row in table.rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _latex(comparison: Comparison) -> str:
    return "\n\n".join([LATEX_PREAMBLE, *("\n".join(_latex_table(table)) for table in tables_of(comparison))]) + "\n"


def _latex_table(table: Table) -> Iterator[str]:
    """Yield the lines of a table. Each row's values are aligned on the decimal point, with their intervals below."""
    numbers = [
        [cell for row in table.rows if isinstance(cell := row[index], Number)] for index in range(len(table.headings))
    ]
    has_intervals = any(_interval(number) for column in numbers for number in column)
    notes = [INTERVALS] if has_intervals else []
    if any(number.is_percent for column in numbers for number in column):
        notes.append("Shares of texts are in percent.")
    yield r"\begin{table}"
    yield r"\centering\footnotesize\setlength{\tabcolsep}{3pt}\sisetup{mode=text,detect-weight}"
    yield rf"\caption{{{_latex_words(' '.join([f'{table.title}.', *notes]))}}}"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"  # only a table that is too wide shrinks
    yield rf"\begin{{tabular}}{{{''.join(map(_latex_column, numbers))}}}"
    yield r"\toprule"
    yield _latex_row([f"{{{_latex_words(heading)}}}" for heading in table.headings])
    yield r"\midrule"
    for row in table.rows:
        yield _latex_row(list(map(_latex_value, row)))
        for detail_of in (lambda number: number.count, _interval):
            details = [detail_of(cell) if isinstance(cell, Number) else "" for cell in row]
            if any(details):
                yield _latex_row([detail and rf"{{\scriptsize {detail}}}" for detail in details])
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    yield r"\end{table}"


def _latex_column(numbers: list[Number]) -> str:
    if not numbers:
        return "l"
    sign = "-" if any(number.value < 0 for number in numbers) else ""
    return f"S[table-format={sign}{'3.1' if numbers[0].is_percent else '1.3'}]"


def _latex_value(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return f"{{{latex_text(cell)}}}" if cell else ""  # in braces, a name that opens with [ is not an option
    return rf"\bfseries {cell.text(cell.value)}" if cell.is_best else cell.text(cell.value)


def _latex_words(text: str) -> str:
    return latex_text(text).replace("↑", r"$\uparrow$").replace("↓", r"$\downarrow$")


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


_WRITERS: dict[Format, Callable[[Comparison], str]] = {"latex": _latex, "markdown": _markdown, "csv": _csv}
