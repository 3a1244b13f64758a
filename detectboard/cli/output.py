"""What commands print. Results go to standard output, and everything else to standard error."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import typer

from evaluator.metrics.names import METRICS

if TYPE_CHECKING:
    from evaluator.local.run import LocalRun
    from evaluator.local.sending import Outgoing
    from evaluator.metrics.bootstrap import Interval, Summary


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def printable(text: str) -> str:
    """Replace control characters with spaces, so that a text cannot send the terminal commands."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def note(message: str) -> None:
    """Print a message that is not part of the result."""
    print(message, file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"Warning: {printable(warning)}")


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]], min_width: int = 0) -> None:
    """Print a table, as wide as the terminal or, in a pipe, wide enough not to wrap."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*map(printable, headings), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)
    console.width = max(console.width, min_width)
    console.print(table)


def metric_headings() -> list[str]:
    """Return each metric's label, with an arrow for which way is better."""
    return [f"{metric.label} {'↑' if metric.higher_is_better else '↓'}" for metric in METRICS]


def print_summaries(summaries: Mapping[str, Summary]) -> None:
    """Print a row of the five metrics, with their intervals, for each name."""

    def cell(figure: Interval | None) -> str:
        if figure is None:
            return "undefined"
        interval = "" if figure["low"] is None else f"\n{figure['low']:.3f}-{figure['high']:.3f}"
        return f"{figure['value']:.4f}{interval}"

    rows = ([name, *map(cell, summary.values())] for name, summary in summaries.items())
    print_table(["", *metric_headings()], rows)
    print("Under each figure is its 95% interval.")


class ProgressBar:
    """Shows on standard error the stage under way and, once it reports any, its progress.

    Where there is no terminal it draws nothing or, with `lines`, prints each stage and each tenth of its progress.
    Slower progress gets a line every ten minutes, which is how a worker tells a slow build from a hung one.
    """

    def __init__(self, *, lines: bool) -> None:
        from rich import progress
        from rich.console import Console

        columns = progress.TextColumn("{task.description}", markup=False), *progress.Progress.get_default_columns()[1:]
        self.display = progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
        self.display.disable = not sys.stderr.isatty()
        self.task = self.display.add_task("Starting", total=None)
        self.lines = lines and self.display.disable
        self.tenths = 0
        self.printed_at = time.monotonic()

    def stage(self, name: str) -> None:
        """Start a new stage."""
        self.display.remove_task(self.task)
        self.task = self.display.add_task(name, total=None)
        self.tenths = 0
        if self.lines:
            note(name)

    def progress(self, share: float) -> None:
        """Show what share of the current stage is done."""
        self.display.update(self.task, total=1, completed=share)
        is_due = int(10 * share) > self.tenths or time.monotonic() - self.printed_at > 600
        if self.lines and is_due and (self.display.tasks[0].elapsed or 0) > 2:
            self.tenths, self.printed_at = int(10 * share), time.monotonic()
            note(f"  {share:.0%}")

    def following(self, run: LocalRun) -> LocalRun:
        """Return a run that shows its stages, progress and log here."""
        return replace(run, on_stage=self.stage, on_progress=self.progress, on_log=self.log)

    def announce(self, sent: Outgoing, *, ask: bool) -> None:
        """Say what is about to leave the machine. With `ask`, and someone there to answer, wait for their consent."""
        self.display.stop()
        note(sent.sentence)
        if ask and sys.stdin.isatty():
            typer.confirm("Send them?", err=True, abort=True)
        self.display.start()

    def log(self, text: str) -> None:
        """Print a detector's own output above the bar."""
        if text:
            self.display.console.out(text.rstrip("\n"), highlight=False)


@contextmanager
def progress_bar(*, lines: bool = False) -> Iterator[ProgressBar]:
    """Show a progress bar for as long as the block runs."""
    bar = ProgressBar(lines=lines)
    with bar.display:
        yield bar
