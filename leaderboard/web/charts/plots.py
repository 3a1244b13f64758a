"""The charts of the board's Plots view."""

from collections import Counter
from typing import NamedTuple

from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import Metric
from leaderboard.results.roster import Entry
from leaderboard.web.charts import graphs
from leaderboard.web.selection import Selection


class IntervalBar(NamedTuple):
    """An entry's figure, with the positions in percent of its `value` and of the ends of its interval."""

    entry: Entry
    figure: Interval
    low: float
    value: float
    high: float


class Plots(NamedTuple):
    """What the template results/board/plots.html draws. `speed` shows the entries that ran on `device`."""

    ticks: list[tuple[float, str]]
    bars: list[IntervalBar]
    heat_map: list[tuple[Entry, list[Interval | None]]]
    devices: list[str]
    device: str | None
    speed: graphs.Graph | None


def plots_of(selection: Selection, page: list[Entry], device: str | None) -> Plots:
    """Lay out the intervals and the heat map of one page of entries, and the speeds of all that ran on one device.

    Speeds compare only on like hardware. Without a known `device`, the most common one is shown.
    """
    by = selection.by
    figures = _with_figures(page, by)
    axis = graphs.linear_axis(by.label, (end for _, figure in figures for end in _ends(figure)), within=(0, 1))
    bars = []
    for entry, figure in figures:
        low, high = _ends(figure)
        bars.append(IntervalBar(entry, figure, axis.place(low), axis.place(figure["value"]), axis.place(high)))

    timed = _with_figures([entry for entry in selection.entries if entry.texts_per_second], by)
    devices = [name for name, _ in Counter(entry.device for entry, _ in timed).most_common()]
    if device not in devices:
        device = next(iter(devices), None)
    on_device = [(entry, figure) for entry, figure in timed if entry.device == device]

    by_suite = selection.suite_figures(page)
    return Plots(
        ticks=[(axis.place(value), text) for value, text in axis.ticks],
        bars=bars,
        heat_map=[(entry, list(by_suite[entry.id].values())) for entry in page],
        devices=devices,
        device=device,
        speed=_speed_graph(on_device, by, device) if on_device else None,
    )


def _with_figures(entries: list[Entry], by: Metric) -> list[tuple[Entry, Interval]]:
    """Pair each entry with its figure in a metric, leaving out those for which it is undefined."""
    return [(entry, figure) for entry in entries if (figure := entry.metrics[by.key])]


def _ends(figure: Interval) -> tuple[float, float]:
    """Return the ends of a figure's interval, or its value twice if it has none."""
    low, high = figure["low"], figure["high"]
    return (figure["value"], figure["value"]) if low is None or high is None else (low, high)


def _speed_graph(figures: list[tuple[Entry, Interval]], by: Metric, device: str | None) -> graphs.Graph:
    """Plot each entry's figure against its speed."""
    points = [(entry.texts_per_second or 0, figure["value"]) for entry, figure in figures]
    return graphs.graph(
        f"{by.label} against speed",
        f"Entries that ran on {device}. Point at a dot for its name.",
        graphs.log_axis("Texts per second", (speed for speed, _ in points)),
        graphs.linear_axis(by.label, (value for _, value in points), within=(0, 1)),
        [graphs.Series("", points, style="dots", labels=[entry.name for entry, _ in figures])],
    )
