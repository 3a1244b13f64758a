"""Charts as SVG files that stand alone, each with its title, axes and legend, for a paper or a slide."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from leaderboard.web.charts.graphs import Graph, PlacedSeries, Position

WIDTH, MARGIN, LINE_HEIGHT, ROW_HEIGHT = 760, 20, 18, 24
# About the widest that a character of ordinary text is, on average.
CHARACTER_WIDTH = 6.8
MAX_NAME_LENGTH = 60
INK, SOFT, RULE, PAPER = "#1c1f24", "#5a6069", "#dedbd2", "#fff"
# The light theme of graphs.css: each tone's colour and dashes, and each heat's background and text.
TONES = (("#0072b2", "none"), ("#d55e00", "7 3"), ("#009e73", "2 3"), ("#b5548d", "10 3 2 3"))
HEATS = {
    "heat-under": ("#4a0d2e", PAPER),
    "heat-0": ("#9c2a12", PAPER),
    "heat-1": ("#bf4a16", PAPER),
    "heat-2": ("#f0a05c", INK),
    "heat-3": ("#f8cb9a", INK),
    "heat-4": ("#fbe7cf", INK),
    "heat-5": ("#f3f2ee", INK),
}
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Bar(NamedTuple):
    """A named figure and its `text`, with the positions in percent of its `value` and of its interval's ends."""

    name: str
    text: str
    low: float
    value: float
    high: float


class Cell(NamedTuple):
    """A cell of a heat map. `heat` is a key of `HEATS`, or empty if the cell has no figure."""

    text: str
    heat: str


class Canvas:
    """An SVG file that is drawn from the top down. `bottom` is how far down it has been filled."""

    def __init__(self, title: str, notes: Sequence[str], width: float = WIDTH) -> None:
        self.width, self.bottom = width, float(MARGIN)
        self.root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg")
        self.add("title", title)
        self.add("rect", width="100%", height="100%", fill=PAPER)
        self.paragraph(title, font_size=15, font_weight="bold")
        for note in notes:
            self.paragraph(note, fill=SOFT)
        self.bottom += LINE_HEIGHT

    def add(self, tag: str, text: str = "", **attributes: str | float) -> None:
        """Add an element. An underscore in an attribute's name stands for a hyphen."""
        element = ElementTree.SubElement(self.root, tag)
        element.text = _NOT_XML.sub(" ", text)
        for name, value in attributes.items():
            element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{round(value, 1):g}")

    def paragraph(self, text: str, indent: float = 0, font_size: float = 12, **attributes: str) -> None:
        """Write some lines of text below what has been drawn."""
        per_line = int((self.width - 2 * MARGIN - indent) / CHARACTER_WIDTH * 12 / font_size)
        for line in textwrap.wrap(text, per_line):
            self.bottom += LINE_HEIGHT
            self.add("text", line, x=MARGIN + indent, y=self.bottom, font_size=font_size, **attributes)

    def finish(self) -> str:
        """Return the file."""
        width, height = round(self.width), round(self.bottom + MARGIN)
        self.root.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
        self.root.attrib |= {"font-family": "Helvetica, Arial, sans-serif", "font-size": "12", "fill": INK}
        return ElementTree.tostring(self.root, encoding="unicode")


def graph_file(graph: Graph, source: str) -> str:
    """Draw a graph. `source` says whose figures these are, and on which release."""
    canvas = Canvas(graph.title, [source, graph.note])
    left, top, width, height = 84, canvas.bottom, WIDTH - 84 - 2 * MARGIN, 380

    def place(position: Position) -> Position:
        return left + width * position[0] / 100, top + height * position[1] / 100

    for at, text in graph.y.ticks:
        x, y = place((0, at))
        canvas.add("line", x1=x, x2=x + width, y1=y, y2=y, stroke=RULE)
        canvas.add("text", text, x=x - 6, y=y + 4, text_anchor="end", fill=SOFT)
    for at, text in graph.x.ticks:
        x, y = place((at, 100))
        canvas.add("line", x1=x, x2=x, y1=top, y2=y, stroke=RULE)
        canvas.add("text", text, x=x, y=y + LINE_HEIGHT, text_anchor="middle", fill=SOFT)
    canvas.bottom = top + height + 2.3 * LINE_HEIGHT
    canvas.add("text", graph.x.label, x=left + width / 2, y=canvas.bottom, text_anchor="middle")
    turned = f"translate({MARGIN + 10} {top + height / 2}) rotate(-90)"
    canvas.add("text", graph.y.label, transform=turned, text_anchor="middle")
    for series in graph.series:
        colour = TONES[series.tone][0]
        if series.outline:
            _draw_line(canvas, series, [place(position) for position in series.outline])
        for dot in series.dots:
            x, y = place(dot.position)
            canvas.add("circle", cx=x, cy=y, r=4, fill=colour)
            if label := dot.name_label or dot.number_label:
                label_x, label_y = place(label.position)
                if label.has_leader:
                    canvas.add("line", x1=x, y1=y, x2=label_x, y2=label_y, stroke=SOFT, stroke_width=0.7)
                canvas.add("text", label.text, x=label_x, y=label_y + 4, text_anchor=label.anchor)
    for series in graph.legend:
        y = canvas.bottom + LINE_HEIGHT - 4
        _draw_line(canvas, series, [(left, y), (left + 24, y)])
        canvas.paragraph(series.name, indent=left + 32 - MARGIN)
    if not graph.has_room_for_names:
        for number, dot in enumerate(graph.numbered_dots, 1):
            canvas.paragraph(f"{number}. {dot.name}", indent=left - MARGIN)
    return canvas.finish()


def intervals_file(title: str, source: str, ticks: Sequence[tuple[float, str]], bars: Sequence[Bar]) -> str:
    """Draw each figure as a dot, and its interval as a bar. Each tick is a position in percent with its text."""
    left, width = MARGIN + _column_width([bar.name for bar in bars]) + MARGIN, 440
    canvas = Canvas(title, [source], width=left + width + 90)
    top, bottom = canvas.bottom + 6, canvas.bottom + 6 + ROW_HEIGHT * len(bars)
    for at, text in ticks:
        x = left + width * at / 100
        canvas.add("line", x1=x, x2=x, y1=top, y2=bottom, stroke=RULE)
        canvas.add("text", text, x=x, y=top - 6, text_anchor="middle", fill=SOFT)
    for row, bar in enumerate(bars):
        y = top + ROW_HEIGHT * (row + 0.5)
        low, value, high = (left + width * at / 100 for at in (bar.low, bar.value, bar.high))
        canvas.add("text", _shortened(bar.name), x=MARGIN, y=y + 4)
        canvas.add("line", x1=low, x2=high, y1=y, y2=y, stroke=TONES[0][0], stroke_width=2)
        canvas.add("circle", cx=value, cy=y, r=3, fill=TONES[0][0])
        canvas.add("text", bar.text, x=canvas.width - MARGIN, y=y + 4, text_anchor="end")
    canvas.bottom = bottom
    return canvas.finish()


def heat_map_file(title: str, source: str, columns: Sequence[str], rows: Sequence[tuple[str, Sequence[Cell]]]) -> str:
    """Draw named rows of cells under the columns' titles, and the key to their colours."""
    left, cell_width = MARGIN + _column_width([name for name, _ in rows]) + 8, 92
    canvas = Canvas(title, [source], width=max(WIDTH, left + cell_width * len(columns) + MARGIN))
    headings = [textwrap.wrap(column, int(cell_width / CHARACTER_WIDTH)) for column in columns]
    canvas.bottom += 14 * max(map(len, headings), default=0)
    for column, lines in enumerate(headings):
        for height, line in enumerate(reversed(lines)):
            x, y = left + cell_width * (column + 0.5), canvas.bottom - 6 - 14 * height
            canvas.add("text", line, x=x, y=y, text_anchor="middle")
    for name, cells in rows:
        canvas.add("text", _shortened(name), x=MARGIN, y=canvas.bottom + 15)
        for column, cell in enumerate(cells):
            _draw_cell(canvas, cell, left + cell_width * column, cell_width)
        canvas.bottom += ROW_HEIGHT
    canvas.bottom += LINE_HEIGHT
    _draw_cell(canvas, Cell("Worse than guessing", "heat-under"), MARGIN, 140)
    for step, text in enumerate(("Guessing", "", "", "", "", "Perfect")):
        _draw_cell(canvas, Cell(text, f"heat-{step}"), MARGIN + 150 + 70 * step, 70)
    canvas.bottom += ROW_HEIGHT
    return canvas.finish()


def _draw_line(canvas: Canvas, series: PlacedSeries, points: list[Position]) -> None:
    colour, dashes = (SOFT, "2 3") if series.style == "guide" else TONES[series.tone]
    canvas.add(
        "polyline",
        points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points),
        fill=colour if series.style == "area" else "none",
        fill_opacity=0.2,
        stroke=colour,
        stroke_width=1 if series.style == "guide" else 2,
        stroke_dasharray=dashes,
    )


def _draw_cell(canvas: Canvas, cell: Cell, left: float, width: float) -> None:
    background, ink = HEATS.get(cell.heat, (PAPER, SOFT))
    canvas.add("rect", x=left, y=canvas.bottom, width=width - 2, height=ROW_HEIGHT - 2, fill=background)
    canvas.add("text", cell.text, x=left + width / 2, y=canvas.bottom + 15, text_anchor="middle", fill=ink)


def _column_width(names: Sequence[str]) -> float:
    return CHARACTER_WIDTH * max((len(_shortened(name)) for name in names), default=0)


def _shortened(name: str) -> str:
    """Cut the middle out of a long name. Its end stays, since that is what tells namesakes apart."""
    half = MAX_NAME_LENGTH // 2
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[:half]}…{name[1 - half :]}"
