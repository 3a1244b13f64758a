"""The charts of the board's Ranking and Plots views."""

from collections import Counter
from typing import NamedTuple

from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import HIDDEN_DECIMALS, Metric
from evaluator.release.manifest import Manifest, SuiteCard
from leaderboard.results.roster import Entry
from leaderboard.web.charts import files, graphs
from leaderboard.web.selection import Selection


class Plots(NamedTuple):
    """What the template results/board/plots.html draws. `speed` shows the entries that ran on `device`."""

    bars: list[files.Bar]
    suites: list[str]
    heat_map: list[tuple[Entry, list[Interval | None]]]
    devices: list[str]
    device: str | None
    speed: graphs.Graph | None

    @property
    def named_heat_map(self) -> list[tuple[str, list[Interval | None]]]:
        return [(entry.label, figures) for entry, figures in self.heat_map]


def axis_of(entries: list[Entry], by: Metric) -> graphs.Axis:
    """Return an axis that spans the entries' intervals and little more, so that those are wide enough to see."""
    ends = [end for _, figure in _with_figures(entries, by) for end in _ends(figure)]
    axis = graphs.linear_axis(by.label, ends, within=(0, 1))
    if not ends:
        return axis
    # It may end between two ticks. If that leaves it few, it gets more between them.
    step = axis.ticks[1][0] - axis.ticks[0][0]
    low, high = max(axis.low, min(ends) - step / 4), min(axis.high, max(ends) + step / 4)
    halves = [round(axis.low + number * step / 2, 10) for number in range(2 * len(axis.ticks))]
    fine, coarse = ([(at, f"{at:g}") for at in values if low <= at <= high] for values in (halves, halves[::2]))
    ticks = coarse if len(coarse) > 2 else fine
    return axis._replace(low=low, high=high, ticks=ticks) if len(ticks) > 1 else axis


def plots_of(selection: Selection, page: list[Entry], device: str | None) -> Plots:
    """Lay out the intervals and the heat map of one page of entries, and the speeds of all that ran on one device.

    Speeds compare only on like hardware. Without a known `device`, the most common one is shown.
    """
    by, axis = selection.by, axis_of(page, selection.by)
    bars = []
    for entry, figure in _with_figures(page, by):
        low, high = map(axis.place, _ends(figure))
        text = f"{figure['value']:.{HIDDEN_DECIMALS}f}"
        bars.append(files.Bar(entry.label, text, low=low, value=axis.place(figure["value"]), high=high))

    timed = _with_figures([entry for entry in selection.entries if entry.texts_per_second], by)
    devices = [name for name, _ in Counter(entry.device for entry, _ in timed).most_common()]
    if device not in devices:
        device = next(iter(devices), None)
    on_device = [(entry, figure) for entry, figure in timed if entry.device == device]

    by_suite = selection.suite_figures(page)
    suites = [suite for suite in selection.release.suites if any(row[suite.name] for row in by_suite.values())]
    return Plots(
        bars=bars,
        suites=[_marked_title(suite, selection.release.manifest) for suite in suites],
        heat_map=[(entry, [by_suite[entry.id][suite.name] for suite in suites]) for entry in page],
        devices=devices,
        device=device,
        speed=_speed_graph(on_device, by, device) if on_device else None,
    )


def _marked_title(suite: SuiteCard, manifest: Manifest) -> str:
    return suite.title if suite.ranked or manifest.is_human_only else f"{suite.title} (unranked)"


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
    unnamed = f" The best {graphs.MAX_NAMED} are named." if len(figures) > graphs.MAX_NAMED else ""
    return graphs.graph(
        f"{by.label} against speed",
        f"Entries that ran on {device}.{unnamed}",
        graphs.log_axis("Texts per second", (speed for speed, _ in points)),
        graphs.linear_axis(by.label, (value for _, value in points), within=(0, 1)),
        [graphs.Series("", points, style="dots", labels=[entry.label for entry, _ in figures])],
    )
