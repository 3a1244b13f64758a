"""Charts as plain SVG. Positions are percentages, so that a chart fills any width while its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from itertools import product, zip_longest
from typing import Literal, NamedTuple

# Only so many dots of a series are named.
MAX_NAMED = 30

Style = Literal["line", "marked", "area", "dots", "guide"]
# A position across a graph and down it, in percent.
Position = tuple[float, float]


class Lettering(NamedTuple):
    """The room that labels need, in percent of a graph: a character's width, a line's height, and the gap to a dot."""

    width: float
    height: float
    gap: float


# Names are shown only on a wide graph, and numbers must fit on a phone's.
NAMES, NUMBERS = Lettering(width=1.05, height=4.5, gap=1.1), Lettering(width=2.6, height=4, gap=2.4)
# How many lines above or below its dot a label may go, nearest first.
LINE_STEPS = sorted(range(-24, 25), key=abs)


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


class Label(NamedTuple):
    """A text that starts or ends at a position. If it is not level with its dot, a leader line joins the two."""

    text: str
    position: Position
    anchor: Literal["start", "end"]
    has_leader: bool


class Dot(NamedTuple):
    """A dot as it is drawn: with its name where all names have room, and otherwise with its number in the key."""

    position: Position
    name: str = ""
    name_label: Label | None = None
    number_label: Label | None = None

    @property
    def labels(self) -> list[tuple[str, Label]]:
        """Its labels, each with its kind. The page's style shows one of them."""
        return [(kind, label) for kind, label in (("name", self.name_label), ("number", self.number_label)) if label]


class PlacedSeries(NamedTuple):
    """A series as it is drawn. `outline` holds the points of its line, if it has one."""

    name: str
    tone: int
    style: Style
    outline: list[Position]
    dots: list[Dot]

    @property
    def path(self) -> str:
        """The outline, as the points of an SVG polyline."""
        return " ".join(f"{across},{down}" for across, down in self.outline)


class Graph(NamedTuple):
    """What the template results/graph.html draws."""

    title: str
    note: str
    x: PlacedAxis
    y: PlacedAxis
    series: list[PlacedSeries]

    @property
    def legend(self) -> list[PlacedSeries]:
        """The series that have names."""
        return [series for series in self.series if series.name]

    @property
    def numbered_dots(self) -> list[Dot]:
        """The dots that the key names, in the order of their numbers."""
        return [dot for series in self.series for dot in series.dots if dot.name][:MAX_NAMED]

    @property
    def has_room_for_names(self) -> bool:
        return any(dot.name_label for dot in self.numbered_dots)


DIAGONAL = Series("Guessing", [(0, 0), (1, 1)], style="guide")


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
    outline = [] if series.style == "dots" else positions
    if series.style == "area":
        outline = [(positions[0][0], 100), *positions, (positions[-1][0], 100)]
    dots = _dots(positions, series.labels) if series.style in ("dots", "marked") else []
    return PlacedSeries(series.name, series.tone, series.style, outline, dots)


def _dots(positions: list[Position], names: Sequence[str]) -> list[Dot]:
    """Label the first dots with numbers, and with their names too if there is room for them all."""
    named = names[:MAX_NAMED]
    name_labels = _place_labels(positions, named, NAMES)
    number_labels = _place_labels(positions, [str(number + 1) for number in range(len(named))], NUMBERS)
    fields = zip_longest(positions, names, name_labels if all(name_labels) else [], number_labels)
    return [Dot(position, name or "", name_label, number_label) for position, name, name_label, number_label in fields]


def _place_labels(dots: list[Position], texts: Sequence[str], room: Lettering) -> list[Label | None]:
    """Put each text at the nearest clear spot beside its dot, if there is one. The earlier dots choose first."""
    # The left, right and height of each dot and label.
    taken = [(x - room.gap / 2, x + room.gap / 2, y) for x, y in dots]

    def place(text: str, x: float, y: float) -> Label | None:
        for step, side in product(LINE_STEPS, (1, -1)):
            near, height = x + side * room.gap * (2 if step else 1), y + step * room.height
            left, right = sorted((near, near + side * room.width * len(text)))
            is_inside = left >= 0 and right <= 103 and 0 <= height <= 100
            if is_inside and all(
                end < left or start > right or abs(height - at) > room.height - 0.01 for start, end, at in taken
            ):
                taken.append((left, right, height))
                return Label(text, (round(near, 2), round(height, 2)), "start" if side > 0 else "end", bool(step))
        return None

    return [place(text, x, y) for text, (x, y) in zip(texts, dots, strict=False)]
