"""A comparison as figures, for a paper or a printed report."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from evaluator.data.wording import natural_order
from evaluator.reporting.results import Comparison, Figures, metric_named
from evaluator.reporting.tables import Number, flagged_cell, heading_of, metric_cell, slices_by

# Okabe and Ito's colours, which stay apart with colour blindness. Markers tell detectors apart in black and white.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vPX*<>"
# A breakdown with more values than this is left to its table.
MAX_VALUES = 40
MAX_LABEL_CHARACTERS = 40
WIDTH = 6.5
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e4e4e4",
    "axes.axisbelow": True,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a name with two dollar signs stays text
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "detectboard",
    "pdf.fonttype": 42,
}

CellOf = Callable[[Figures], Number | None]


class Figure(matplotlib.figure.Figure):
    """A figure that a notebook shows without pyplot having been set up."""

    def _repr_svg_(self) -> str:
        return as_bytes(self, "svg").decode()


class Chart(NamedTuple):
    """A figure, with a `name` that is fit for a file and a `caption` that says what it shows."""

    name: str
    caption: str
    figure: Figure


def charts_of(comparison: Comparison) -> list[Chart]:
    """Draw every figure that the data allows, the most important first."""
    metric = metric_named(comparison["metric"])
    has_both_classes = comparison["human"] and comparison["machine"]
    kinds: dict[str, tuple[str, CellOf]] = {"human-flagged": ("Human texts flagged", partial(flagged_cell, "human"))}
    if has_both_classes:
        kinds = {metric.key: (heading_of(metric), partial(metric_cell, metric)), **kinds}
    elif comparison["machine"]:
        kinds = {"machine-caught": ("Machine texts caught", partial(flagged_cell, "machine"))}
    with _style():
        charts = [_roc(comparison)] if has_both_classes else []
        for name, (label, cell_of) in kinds.items():
            overall = {detector["name"]: [cell_of(detector)] for detector in comparison["detectors"]}
            charts += _dots(name, f"{label}, with 95% intervals.", label, overall, [""])
        for columns in comparison["by"]:
            for name, (label, cell_of) in kinds.items():
                charts += _breakdown(comparison, columns, name, label, cell_of)
    return charts


def as_bytes(figure: Figure, format_name: str) -> bytes:
    """Return a figure as an SVG or PDF file. The same figure always gives the same bytes."""
    out = io.BytesIO()
    with _style():
        figure.savefig(out, format=format_name, metadata={"Date" if format_name == "svg" else "CreationDate": None})
    return out.getvalue()


def write_figures(comparison: Comparison, folder: Path) -> list[Path]:
    """Write every figure into a folder, as both SVG and PDF."""
    folder.mkdir(parents=True, exist_ok=True)
    paths: list[Path] = []
    for chart in charts_of(comparison):
        is_taken = folder / f"{chart.name}.svg" in paths
        for suffix in ("svg", "pdf"):
            paths.append(folder / f"{chart.name}{f'-{len(paths) // 2}' if is_taken else ''}.{suffix}")
            paths[-1].write_bytes(as_bytes(chart.figure, suffix))
    return paths


@contextmanager
def _style() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has fonts of its own for the SVG
        yield


def _short(label: str) -> str:
    label = "".join(character if character.isprintable() else " " for character in label)
    return label if len(label) <= MAX_LABEL_CHARACTERS else f"{label[:18]}…{label[-21:]}"


def _look(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)], "markersize": 4}


def _as_percent(value: float, position: int) -> str:
    return f"{100 * value:g}%"


def _legend(figure: Figure, handles: list[Any], names: list[str]) -> None:
    labels = list(map(_short, names))
    columns = max(1, min(len(labels), 85 // (max(map(len, labels)) + 7)))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False)


def _roc(comparison: Comparison) -> Chart:
    figure = Figure(figsize=(WIDTH, 3.8))
    axes = figure.subplots()
    detectors = comparison["detectors"]
    lines = [
        axes.plot(*np.array(detector["roc"]).T, drawstyle="steps-post", markevery=0.15, clip_on=False, **_look(index))[
            0
        ]
        for index, detector in enumerate(detectors)
    ]
    rates = np.geomspace(min(detectors[0]["roc"][0][0], 0.1), 1)
    lines += axes.plot(rates, rates, color="#888888", linestyle=":")
    axes.set(xscale="log", xlim=(rates[0], 1), ylim=(0, 1))
    axes.set(xlabel="Human texts flagged (false-positive rate)", ylabel="Machine texts caught (true-positive rate)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(_as_percent))
    axes.xaxis.set_minor_formatter("")
    axes.grid()
    _legend(figure, lines, [*(detector["name"] for detector in detectors), "Guessing"])
    return Chart("roc", "What each detector catches, for each share of human texts that it may flag.", figure)


def _breakdown(comparison: Comparison, columns: list[str], name: str, label: str, cell_of: CellOf) -> Iterator[Chart]:
    by = " and ".join(columns)
    by_detector = {each["name"]: slices_by(each, columns) for each in comparison["detectors"]}
    if len(columns) != 2:
        values = [", ".join(each["values"].values()) for each in next(iter(by_detector.values()))]
        cells = {detector: list(map(cell_of, slices)) for detector, slices in by_detector.items()}
        yield from _dots(
            _file_name(name, "by", *columns), f"{label} by {by}, with 95% intervals.", label, cells, values
        )
        return
    matrices = {
        detector: {tuple(each["values"].values()): cell for each in slices if (cell := cell_of(each))}
        for detector, slices in by_detector.items()
    }
    figures = [cell.value for matrix in matrices.values() for cell in matrix.values()]
    # One scale for every detector, from no mistakes to the worst of them, and never so short that noise looks grave.
    is_high_bad = not label.endswith(("↑", "caught"))
    best, worst = (0, max([0.1, *figures])) if is_high_bad else (1, min([0.75, *figures]))
    for detector, matrix in matrices.items():
        if figure := _heat_map(matrix, columns, f"{label} of {_short(detector)}", best, worst):
            yield Chart(_file_name(name, "by", *columns, detector), f"{label} of {detector}, by {by}.", figure)


def _file_name(*parts: str) -> str:
    return re.sub(r"[^\w-]+", "-", "-".join(parts).lower())[:60].strip("-")


def _dots(
    name: str, caption: str, label: str, cells: dict[str, list[Number | None]], values: list[str]
) -> Iterator[Chart]:
    """Draw each detector's figure on each value, as a dot on its interval. With one value, detectors name the rows."""
    shown = [index for index in range(len(values)) if any(of_detector[index] for of_detector in cells.values())]
    if not 0 < len(shown) <= MAX_VALUES:
        return
    is_overall = values == [""]
    row_height = 0.28 * len(cells) if is_overall else 0.16 + 0.09 * len(cells)
    figure = Figure(figsize=(WIDTH, 1 + len(shown) * row_height))
    axes = figure.subplots()
    handles = []
    for order, of_detector in enumerate(cells.values()):
        offset = order if is_overall else 0.7 * ((order + 0.5) / len(cells) - 0.5)
        points = [(row + offset, cell) for row, index in enumerate(shown) if (cell := of_detector[index])]
        handles.append(_draw_dots(axes, points, _look(order)))
    names = list(cells) if is_overall else [values[index] for index in shown]
    axes.set_yticks(range(len(names)), list(map(_short, names)))
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=label)
    if any(cell and cell.is_percent for of_detector in cells.values() for cell in of_detector):
        axes.xaxis.set_major_formatter(FuncFormatter(_as_percent))
        axes.set_xlim(left=0)
    axes.set_xlim(max(0, axes.get_xlim()[0]), min(1, axes.get_xlim()[1]))
    axes.grid(axis="x")
    if not is_overall:
        axes.hlines(np.arange(1, len(names)) - 0.5, *axes.get_xlim(), color="#e4e4e4", linewidth=0.6)
        _legend(figure, handles, list(cells))
    yield Chart(name, caption, figure)


def _draw_dots(axes: Axes, points: list[tuple[float, Number]], look: dict[str, Any]) -> Any:
    intervals = [(row, cell.low, cell.high) for row, cell in points if cell.low is not None]
    if intervals:
        axes.hlines(*np.array(intervals).T, color=look["color"], linewidth=1.2)
    values, rows = [cell.value for _, cell in points], [row for row, _ in points]
    return axes.plot(values, rows, linestyle="none", clip_on=False, **look)[0]


def _heat_map(
    matrix: dict[tuple[str, ...], Number], columns: list[str], label: str, best: float, worst: float
) -> Figure | None:
    """Draw a matrix with its values written in. The worst cells are the darkest."""
    down, across = (sorted({values[side] for values in matrix}, key=natural_order) for side in (0, 1))
    if len(matrix) < 2 or max(len(down), len(across)) > MAX_VALUES:
        return None
    grid = np.full((len(down), len(across)), np.nan)
    figure = Figure(figsize=(max(WIDTH, 2 + 0.45 * len(across)), 1.7 + 0.28 * len(down)))
    axes = figure.subplots()
    for (first, second), cell in matrix.items():
        grid[down.index(first), across.index(second)] = cell.value
    shade = (grid - best) / (worst - best)
    axes.imshow(shade, cmap="Oranges", vmin=0, vmax=1, aspect="auto")
    is_dark = shade > 0.65
    for (first, second), cell in matrix.items():
        text = cell.text(cell.value, 2) + ("%" if cell.is_percent else "")
        colour = "white" if is_dark[down.index(first), across.index(second)] else "black"
        axes.text(across.index(second), down.index(first), text, ha="center", va="center", color=colour, size=7.5)
    axes.set_xticks(range(len(across)), list(map(_short, across)), rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(down)), list(map(_short, down)))
    axes.set(xlabel=_short(columns[1]), ylabel=_short(columns[0]), title=label)
    return figure
