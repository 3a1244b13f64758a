"""Links that download a chart. Each holds its file, so it works without JavaScript, and in an archive too."""

from collections.abc import Iterable, Sequence
from urllib.parse import quote

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import slugify

from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import METRICS, Metric
from leaderboard.web.charts import files
from leaderboard.web.charts.graphs import Graph
from leaderboard.web.templatetags.figures import heat

register = template.Library()


@register.simple_tag
def download_graph(graph: Graph, source: str) -> SafeString:
    """Link to a graph's file. `source` says whose figures these are, and on which release."""
    return _link(graph.title, files.graph_file(graph, source))


@register.simple_tag
def download_intervals(
    title: str, source: str, ticks: Sequence[tuple[float, str]], bars: Sequence[files.Bar]
) -> SafeString:
    """Link to the file of a chart of figures with their intervals."""
    return _link(title, files.intervals_file(title, source, ticks, bars))


@register.simple_tag
def download_heat_map(
    title: str,
    source: str,
    columns: Sequence[str],
    rows: Iterable[tuple[object, Sequence[Interval | None]]],
    metric: Metric = METRICS[0],
) -> SafeString:
    """Link to a heat map's file. Each row is a name with its figure in each column."""

    def cell(figure: Interval | None) -> files.Cell:
        return files.Cell(f"{figure['value']:.3f}" if figure else "n/a", heat(figure, metric))

    named = [(str(name), [cell(figure) for figure in figures]) for name, figures in rows]
    return _link(title, files.heat_map_file(title, source, columns, named))


def _link(title: str, svg: str) -> SafeString:
    return format_html(
        '<a class="download" download="{}.svg" href="data:image/svg+xml,{}" aria-label="Download SVG: {}">'
        "Download SVG</a>",
        slugify(title) or "chart",
        quote(svg, safe="=/:,.()"),
        title,
    )
