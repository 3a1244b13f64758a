"""What `evaluate`, `metrics` and `compare` share: reading their options, and delivering their report."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from detectboard.arguments import values_by_name
from detectboard.cli.output import note, print_json, print_table, printable, warn
from evaluator.data.layout import ClassName, Layout
from evaluator.data.options import parse_fields, parse_layout, parse_number
from evaluator.data.wording import some_of
from evaluator.destination import check_file
from evaluator.errors import InputError
from evaluator.reporting import conclusions
from evaluator.reporting.breakdown import parse_breakdowns
from evaluator.reporting.comparing import ReportOptions
from evaluator.reporting.exports import Format, export
from evaluator.reporting.results import Comparison
from evaluator.reporting.tables import Cell, Number, Table, tables_of

MAX_IDS_PRINTED = 20
MAX_PROSE_WIDTH = 110
# The space between two columns of a table.
GAP = 3


def layout_of(fields: list[str] | None, human: list[str] | None, label: ClassName | None) -> Layout:
    return parse_layout(parse_fields(fields or []), human or [], label)


def report_options(
    by: list[str] | None, metric: str, max_fpr: str, cheating_rate: str, *, no_intervals: bool
) -> ReportOptions:
    return ReportOptions(
        by=parse_breakdowns(by or []),
        metric=metric.lower(),
        max_fpr=parse_number(max_fpr, "--max-fpr"),
        cheating_rate=parse_number(cheating_rate, "--cheating-rate"),
        has_intervals=not no_intervals,
    )


def thresholds_of(arguments: list[str] | None, names: Sequence[str]) -> dict[str, float | None]:
    """Return each item's threshold, by its name."""
    given = values_by_name("--threshold", arguments or [], names)
    numbers = {name: parse_number(value, "--threshold") for name, value in given.items()}
    return {name: numbers.get(name, numbers.get("")) for name in names}


@dataclass(frozen=True)
class Delivery:
    """Where a report on the `sources` goes. Paths are checked at once, so that a slip does not cost the run."""

    sources: Sequence[str]
    as_json: bool
    format_name: Format | None
    report: Path | None
    figures: Path | None

    def __post_init__(self) -> None:
        if self.as_json and self.format_name:
            raise InputError("Give either --json or --format.")
        if self.report:
            if self.report.suffix.lower() not in (".html", ".htm"):
                raise InputError(f"The report is HTML, so its name must end in .html, which {self.report} does not.")
            check_file(self.report)
        if self.figures and not self.figures.is_dir():
            if self.figures.exists():
                raise InputError(f"{self.figures} is not a folder.")
            check_file(self.figures)

    def deliver(self, comparison: Comparison, json_value: object) -> None:
        if self.as_json:
            print_json(json_value)
        elif self.format_name:
            sys.stdout.write(export(comparison, self.format_name))
        else:
            _print_report(comparison)
        warn(comparison["warnings"])
        if self.report:
            from evaluator.reporting.document import as_page

            names = [Path(source).name or Path(source).resolve().name for source in self.sources]
            self.report.write_text(as_page(comparison, some_of(list(dict.fromkeys(names)))), encoding="utf-8")
            note(f"Wrote {self.report}.")
        if self.figures:
            from evaluator.reporting.figures import write_figures

            note(f"Wrote {len(write_figures(comparison, self.figures))} files to {self.figures}.")


def _print_report(comparison: Comparison) -> None:
    tables = tables_of(comparison)
    for table in tables:
        print(printable(table.title))
        _print_in_parts(table)
    if any(isinstance(cell, Number) and cell.low is not None for each in tables for row in each.rows for cell in row):
        print("Under each figure is its 95% interval.\n")
    _print_prose(conclusions.headline(comparison))
    for detector in comparison["detectors"]:
        sentences = conclusions.findings(detector)
        if ids := detector["flagged_human_ids"]:
            rest = " (--json and --report list them all)" if len(ids) > MAX_IDS_PRINTED else ""
            sentences.append(f"The human texts that it flags: {some_of(ids, MAX_IDS_PRINTED)}{rest}.")
        if sentences:
            print()
            _print_prose(" ".join(sentences))


def _print_prose(text: str) -> None:
    """Print a paragraph, wrapped for a terminal and whole in a pipe."""
    text = printable(text)
    if sys.stdout.isatty():
        text = textwrap.fill(text, min(MAX_PROSE_WIDTH, shutil.get_terminal_size().columns), break_on_hyphens=False)
    print(text)


def _print_in_parts(table: Table) -> None:
    """Print a table. Columns that do not fit go to another part, so that no figure is ever cut short."""
    lines = [["\n".join(textwrap.wrap(heading, 24)) for heading in table.headings]]
    lines += [list(map(_text_of, row)) for row in table.rows]
    widths = [
        GAP + max(len(part) for cell in column for part in cell.split("\n")) for column in zip(*lines, strict=True)
    ]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    names = list(range(table.names))
    parts = [list(names)]
    for column in range(table.names, len(widths)):
        if parts[-1] != names and sum(widths[each] for each in [*parts[-1], column]) - GAP > room:
            parts.append(list(names))
        parts[-1].append(column)
    for part in parts:
        headings, *rows = ([line[column] for column in part] for line in lines)
        print_table(headings, rows, min_width=sum(widths[column] for column in part))
        print()


def _text_of(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return cell or ""
    unit = "%" if cell.is_percent else ""
    value = f"{cell.text(cell.value, 4)}{unit}"
    value = f"{cell.count} ({value})" if cell.count else value
    if cell.low is None or cell.high is None:
        return value
    return f"{value}\n{cell.text(cell.low)}{' to ' if cell.low < 0 else '-'}{cell.text(cell.high)}{unit}"
