"""Charts as plain SVG. Positions are percentages, so that a chart fills any width while its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

# The share of a graph's width, in percent, that a dot's name is allowed.
NAME_WIDTH = 38
# Only so many dots of a series get their names drawn.
MAX_NAMED = 30

Style = Literal["line", "marked", "area", "dots", "guide"]
# A position across a graph and down it, in percent.
Position = tuple[float, float]


class Axis(NamedTuple):
    """An axis from `low` to `high`. Each tick is a value with its text."""

    label: str
    ticks: Sequence[tuple[float, str]]
    low: float = 0
    high: float = 1
    log: bool = False

    def place(self, value: float) -> float:
        """Return how far along the axis a value lies, in percent. One beyond an end is put at that end."""
        low, high = self.low, self.high
        if self.log:
            low, high, value = (math.log(max(each, self.low)) for each in (low, high, value))
        return round(100 * min(max((value - low) / (high - low), 0), 1), 2)


class Series(NamedTuple):
    """Points to draw in the colour numbered `tone`. "marked" is a line with dots, and `labels` name the dots."""

    name: str
    points: Sequence[Sequence[float]]
    tone: int = 0
    style: Style = "line"
    labels: Sequence[str] = ()


class PlacedAxis(NamedTuple):
    """An axis as it is drawn: each tick is a position with its text."""

    label: str
    ticks: list[tuple[float, str]]


class Dot(NamedTuple):
    """A dot as it is drawn. Its label goes "before" or "after" it, or has no `side` if there is no room."""

    position: Position
    label: str
    side: str


class PlacedSeries(NamedTuple):
    """A series as it is drawn. `path` holds the points of an SVG polyline."""

    name: str
    tone: int
    style: Style
    path: str
    dots: list[Dot]


class Graph(NamedTuple):
    """What the template results/graph.html draws."""

    title: str
    note: str
    x: PlacedAxis
    y: PlacedAxis
    series: list[PlacedSeries]

    @property
    def legend(self) -> list[PlacedSeries]:
        """The named series, if there are several to tell apart."""
        named = [series for series in self.series if series.name]
        return named if len(named) > 1 else []


DIAGONAL = Series("", [(0, 0), (1, 1)], style="guide")


def percent_axis(label: str) -> Axis:
    """Return an axis from 0 to 1 whose ticks read as percentages."""
    return Axis(label, [(step / 4, f"{step * 25}%") for step in range(5)])


def unit_axis(label: str) -> Axis:
    """Return an axis from 0 to 1."""
    return Axis(label, [(step / 4, f"{step / 4:g}") for step in range(5)])


def linear_axis(label: str, values: Iterable[float], *, within: tuple[float, float] = (-math.inf, math.inf)) -> Axis:
    """Return an axis that covers the values, with round ticks that all lie `within` the limits."""
    values = list(values)
    low, high = min(values, default=0), max(values, default=1)
    rough = max(high - low, 0.02) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first, last = math.floor(low / step), math.ceil(high / step)
    if first == last:
        first, last = first - 1, last + 1
    multiples = [round(n * step, 10) for n in range(first, last + 1)]
    ticks = [tick for tick in multiples if within[0] <= tick <= within[1]]
    return Axis(label, [(tick, f"{tick:,g}") for tick in ticks], ticks[0], ticks[-1])


def log_axis(label: str, values: Iterable[float]) -> Axis:
    """Return a logarithmic axis that covers the values, with a tick at each power of ten."""
    exponents = [math.log10(value) for value in values]
    first = math.floor(min(exponents))
    last = max(math.ceil(max(exponents)), first + 1)
    short_names = {3: "1k", 4: "10k", 5: "100k", 6: "1M", 7: "10M"}
    ticks = [(10**power, short_names.get(power, f"{10**power:g}")) for power in range(first, last + 1)]
    return Axis(label, ticks, low=10**first, high=10**last, log=True)


def graph(title: str, note: str, x: Axis, y: Axis, series: Iterable[Series]) -> Graph:
    """Lay out some series on two axes. A series with no points is left out."""
    return Graph(
        title,
        note,
        x=PlacedAxis(x.label, [(x.place(value), text) for value, text in x.ticks]),
        y=PlacedAxis(y.label, [(_from_top(y, value), text) for value, text in y.ticks]),
        series=[_place_series(each, x, y) for each in series if each.points],
    )


def _from_top(y: Axis, value: float) -> float:
    """Return a value's position on a vertical axis, which SVG measures from the top."""
    return round(100 - y.place(value), 2)


def _place_series(series: Series, x: Axis, y: Axis) -> PlacedSeries:
    """Turn a series' points into the line, the dots, or both, that its style calls for."""
    positions = [(x.place(across), _from_top(y, up)) for across, up in series.points]
    outline = positions
    if series.style == "area":
        outline = [(positions[0][0], 100), *positions, (positions[-1][0], 100)]
    path = "" if series.style == "dots" else " ".join(f"{across},{down}" for across, down in outline)
    dots = []
    if series.style in ("dots", "marked"):
        labels = series.labels or [""] * len(positions)
        sides = _label_sides(positions, series.labels)
        dots = [Dot(*fields) for fields in zip(positions, labels, sides, strict=True)]
    return PlacedSeries(series.name, series.tone, series.style, path, dots)


def _label_sides(points: list[Position], labels: Sequence[str]) -> list[str]:
    """Choose on which side of each dot its name has room, if either. The earlier dots get the room first."""
    taken = [(x - 1, x + 1, y) for x, y in points]  # the left, right and height of each dot and name
    sides = [""] * len(points)
    for number, (x, y) in enumerate(points[: min(len(labels), MAX_NAMED)]):
        for side, left, right in (("after", x + 1.1, x + NAME_WIDTH), ("before", x - NAME_WIDTH, x - 1.1)):
            is_clear = all(end < left or start > right or abs(y - height) > 5 for start, end, height in taken)
            if left >= -2 and right <= 102 and is_clear:
                taken.append((left, right, y))
                sides[number] = side
                break
    return sides
