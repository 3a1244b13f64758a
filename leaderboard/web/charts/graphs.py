"""Charts as plain SVG. Positions are percentages, so that a chart fills any width while its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

# The share of a graph's width, in percent, that a dot's name is allowed.
NAME_WIDTH = 38
MAX_NAMED = 30


class Axis(NamedTuple):
    label: str
    ticks: Sequence[tuple[float, str]]
    low: float = 0
    high: float = 1
    log: bool = False

    def place(self, value: float) -> float:
        low, high, at = (math.log(max(v, self.low)) if self.log else v for v in (self.low, self.high, value))
        return round(100 * min(max((at - low) / (high - low), 0), 1), 2)


class Series(NamedTuple):
    """`style` is "line", "marked" (a line with dots), "area", "dots" or "guide". `labels` name the dots."""

    name: str
    points: Sequence[Sequence[float]]
    tone: int = 0
    style: str = "line"
    labels: Sequence[str] = ()


DIAGONAL = Series("", [(0, 0), (1, 1)], style="guide")


def shares(label: str) -> Axis:
    return Axis(label, [(step / 4, f"{step * 25}%") for step in range(5)])


def unit(label: str) -> Axis:
    return Axis(label, [(step / 4, f"{step / 4:g}") for step in range(5)])


def spanning(label: str, values: Iterable[float], *, within: tuple[float, float] = (-math.inf, math.inf)) -> Axis:
    """Round ticks around the values."""
    low, high = min(found := list(values), default=0), max(found, default=1)
    rough = max(high - low, 0.02) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first, last = math.floor(low / step), math.ceil(high / step)
    if first == last:
        first, last = first - 1, last + 1
    ticks = [tick for n in range(first, last + 1) if within[0] <= (tick := round(n * step, 10)) <= within[1]]
    return Axis(label, [(tick, f"{tick:,g}") for tick in ticks], ticks[0], ticks[-1])


def decades(label: str, values: Iterable[float]) -> Axis:
    found = [math.log10(value) for value in values]
    powers = range(first := math.floor(min(found)), max(math.ceil(max(found)), first + 1) + 1)
    names = {3: "1k", 4: "10k", 5: "100k", 6: "1M", 7: "10M"}
    return Axis(label, [(10**p, names.get(p, f"{10**p:g}")) for p in powers], 10 ** powers[0], 10 ** powers[-1], True)


def graph(title: str, note: str, x: Axis, y: Axis, series: Iterable[Series]) -> dict[str, Any]:
    """What the graph template draws."""
    drawn = []
    for each in series:
        points = [(x.place(across), round(100 - y.place(up), 2)) for across, up in each.points]
        if not points:
            continue
        outline = [(points[0][0], 100), *points, (points[-1][0], 100)] if each.style == "area" else points
        labels = _sides(points, each.labels)
        dots = zip(points, each.labels or [""] * len(points), labels, strict=True)
        drawn.append(
            each._asdict()
            | {"path": " ".join(f"{a},{b}" for a, b in outline) if each.style != "dots" else ""}
            | {"dots": list(dots) if each.style in ("dots", "marked") else []}
        )
    return {
        "title": title,
        "note": note,
        "x": {"label": x.label, "ticks": [(x.place(value), text) for value, text in x.ticks]},
        "y": {"label": y.label, "ticks": [(round(100 - y.place(value), 2), text) for value, text in y.ticks]},
        "series": drawn,
        "legend": named if len(named := [each for each in drawn if each["name"]]) > 1 else [],
    }


def _sides(points: list[tuple[float, float]], labels: Sequence[str]) -> list[str]:
    """On which side of each dot its name has room, if either. The earlier dots get it first."""
    taken, sides = [(x - 1, x + 1, y) for x, y in points], [""] * len(points)
    for number, (x, y) in enumerate(points[: min(len(labels), MAX_NAMED)]):
        for side, left, right in (("after", x + 1.1, x + NAME_WIDTH), ("before", x - NAME_WIDTH, x - 1.1)):
            if left >= -2 and right <= 102 and all(b < left or a > right or abs(y - at) > 5 for a, b, at in taken):
                taken.append((left, right, y))
                sides[number] = side
                break
    return sides
