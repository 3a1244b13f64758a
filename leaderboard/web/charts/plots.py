"""The board's plots."""

from collections import Counter
from typing import Any

from leaderboard.results.models import Result
from leaderboard.results.roster import Entry
from leaderboard.web.charts import graphs
from leaderboard.web.selection import Selection


def suite_figures(selection: Selection, entries: list[Entry]) -> dict[int, dict[str, Any]]:
    """Each entry's figure on each suite, in the metric that orders the board."""
    suites = [suite.name for suite in selection.release.suites]
    found: dict[int, dict[str, Any]] = {entry.id: {suite: {} for suite in suites} for entry in entries}
    for run, suite, metrics in Result.objects.filter(run__in=found, slice__in=suites).values_list(
        "run", "slice", "metrics"
    ):
        found[run][suite] = metrics[selection.by.key] or {}
    return found


def plots_of(selection: Selection, page: list[Entry], device: str | None) -> dict[str, Any]:
    by, suites = selection.by, suite_figures(selection, page)
    figures: list[tuple[Entry, Any]] = [(e, e.metrics[by.key]) for e in page if e.metrics[by.key]]
    axis = graphs.spanning(by.label, (f[end] for _, f in figures for end in ("low", "high")), within=(0, 1))
    # Speeds compare only on like hardware.
    timed: list[tuple[Entry, Any]] = [(e, e.metrics[by.key]) for e in selection.entries if e.texts_per_second]
    devices = [name for name, _ in Counter(entry.device for entry, figure in timed if figure).most_common()]
    device = device if device in devices else next(iter(devices), None)
    dots = [(e.texts_per_second or 0, f["value"], e.name) for e, f in timed if f and e.device == device]
    return {
        "ticks": [(axis.place(value), text) for value, text in axis.ticks],
        "intervals": [(e, f, [axis.place(f[end]) for end in ("low", "value", "high")]) for e, f in figures],
        "heat": [(entry, list(suites[entry.id].values())) for entry in page],
        "devices": devices,
        "device": device,
        "speed": dots
        and graphs.graph(
            f"{by.label} against speed",
            f"Entries that ran on {device}. Point at a dot for its name.",
            graphs.decades("Texts per second", (speed for speed, *_ in dots)),
            graphs.spanning(by.label, (value for _, value, _ in dots), within=(0, 1)),
            [graphs.Series("", [dot[:2] for dot in dots], style="dots", labels=[name for *_, name in dots])],
        ),
    }
