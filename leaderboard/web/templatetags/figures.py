"""How a metric is written and drawn, wherever it appears."""

from collections.abc import Callable
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from evaluator.data.language import language_name
from evaluator.metrics.bootstrap import Interval, Summary
from evaluator.metrics.names import METRICS, Metric
from evaluator.metrics.operating import Rate
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.languages import covers, describe_languages
from leaderboard.releases.catalogue import Catalogue
from leaderboard.results.accusations import Column, EntryRates
from leaderboard.web.charts.graphs import Axis

register = template.Library()

DASH = "\N{EN DASH}"
# What guessing gives.
CHANCE = {"auroc": 0.5, "auprc": 0.5, "eer": 0.5, "brier": 0.25, "fpr_at_95_tpr": 0.95}
WHOLE_RANGE = Axis("", [(0, "0"), (0.5, "0.5"), (1, "1")])


@register.filter
def figure(interval: Interval | None) -> SafeString:
    """Write a metric's value over its interval."""
    return _stacked(interval, "{:.4f}".format, "{:.3f}".format)


@register.filter
def heading(metric: Metric | Column) -> SafeString:
    """Write a metric's or a column's label, with an arrow for which way is better."""
    arrow, better = ("↑", "higher") if metric.higher_is_better else ("↓", "lower")
    return format_html('{}&nbsp;<span role="img" aria-label="{} is better">{}</span>', metric.label, better, arrow)


@register.filter
def plot(interval: Interval | None, axis: Axis = WHOLE_RANGE) -> SafeString | str:
    """Draw the interval as a bar, and the value as a line across it that is too thin to hide it."""
    if interval is None or interval["low"] is None or interval["high"] is None:
        return ""
    low, value, high = map(axis.place, (interval["low"], interval["value"], interval["high"]))
    grid = "".join(f'<line class="axis" x1="{at}%" x2="{at}%" y2="100%"/>' for at, _ in placed_ticks(axis))
    return mark_safe(
        f'<svg class="plot" aria-hidden="true">{grid}<line class="range" x1="{low}%" x2="{high}%" y1="50%" y2="50%"/>'
        f'<line class="estimate" x1="{value}%" x2="{value}%" y1="15%" y2="85%"/></svg>'
    )


@register.filter
def placed_ticks(axis: Axis | None) -> list[tuple[float, str]]:
    """Return the position in percent and the text of each tick of an axis, by default the one from 0 to 1."""
    axis = axis or WHOLE_RANGE
    return [(axis.place(value), text) for value, text in axis.ticks]


@register.filter
def rate_cell(row: EntryRates, column: Column) -> SafeString | str:
    """Write an entry's figure in one column of false accusations."""
    if column.fpr:
        return format_html('<span class="value">{}</span>', percent(row.value(column)))
    return per_thousand(row.rate(column)) if column.counts == "human" else share(row.rate(column))


@register.filter
def rate_in(row: EntryRates, column: Column) -> Rate | None:
    """Return an entry's rate in one column of false accusations."""
    return row.rate(column)


@register.filter
def percent(share: object) -> str:
    """Write a share as a percentage, or n/a for anything that is not a number."""
    return f"{share:.1%}" if isinstance(share, int | float) else "n/a"


@register.filter
def item(mapping: Any, key: str) -> Any:
    """Look up a key that is held in a variable, which a template cannot do itself."""
    return mapping.get(key) if mapping else None


@register.filter
def per_thousand(rate: Rate | None) -> SafeString:
    """Write a rate as a count in every thousand, over its interval."""

    def count(share: float) -> str:
        return f"{1000 * share:.1f}" if 0 < share < 0.001 else f"{1000 * share:,.0f}"

    return _stacked(rate, count, count)


@register.filter
def share(rate: Rate | None) -> SafeString:
    """Write a rate as a percentage, over its interval."""
    return _stacked(rate, percent, lambda bound: f"{100 * bound:.0f}")


@register.filter
def difference(gap: Interval | None) -> SafeString:
    """Write a signed difference over its interval."""
    return _stacked(gap, lambda value: _signed(value, 4), lambda bound: _signed(bound, 3), between=" to ")


@register.filter
def heat(interval: Interval | None, metric: Metric = METRICS[0]) -> str:
    """Return a cell's class: `heat-0` at guessing up to `heat-5` at perfect, or `heat-under` if worse than guessing."""
    if not interval:
        return ""
    chance = CHANCE[metric.key]
    perfect = 1 if metric.higher_is_better else 0
    merit = (interval["value"] - chance) / (perfect - chance)
    return "heat-under" if merit < -0.1 else f"heat-{min(5, max(0, int(merit * 6)))}"


@register.filter
def heat_cell(interval: Interval | None, metric: Metric = METRICS[0]) -> SafeString:
    """Write one cell of a heat map, with its interval as a tooltip."""
    if not interval:
        return mark_safe('<td class="none">n/a</td>')
    bounds = f"{interval['low']:.3f} to {interval['high']:.3f}"
    return mark_safe(f'<td class="{heat(interval, metric)}" title="{bounds}">{interval["value"]:.3f}</td>')


@register.filter
def cells(summary: Summary) -> SafeString:
    """Write a table cell for each of the five metrics."""
    return mark_safe("".join(f'<td class="number">{figure(summary[metric.key])}</td>' for metric in METRICS))


@register.filter
def slice_title(worst_case: Rate | None, catalogue: Catalogue) -> str:
    """Return the title of the slice that a worst case is from."""
    return catalogue[worst_case["slice"]].title if worst_case else ""


@register.filter
def language(code: str) -> str:
    """Write a language's name."""
    return language_name(code)


@register.filter
def in_words(languages: list[str]) -> str:
    """Name the languages that a detector is made for, or count them if they are many."""
    return describe_languages(languages)


@register.filter
def cover(languages: list[str], code: str) -> bool:
    """Say whether a detector that declares these languages may give a verdict in one."""
    return covers(languages, code)


@register.filter
def threshold(oriented: float, score_scale: ScoreScale) -> str:
    """Write a threshold in the detector's own numbers, with the side of it on which texts are flagged."""
    return f"above {oriented:.4g}" if score_scale.higher_is_machine else f"below {-oriented:.4g}"


@register.filter
def span(ranks: list[int] | None) -> str:
    """Write a rank range, or nothing if it is a single rank."""
    return f"{ranks[0]}{DASH}{ranks[1]}" if ranks and ranks[0] != ranks[1] else ""


@register.filter
def millions(count: int | None) -> str:
    """Write a count of parameters in short, such as 1.5B or 125M."""
    if not count:
        return ""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            decimals = 1 if count < 10 * size else 0
            return f"{count / size:.{decimals}f}{suffix}"
    return str(count)


def _signed(value: float, decimals: int) -> str:
    return f"{value:+.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def _stacked(
    interval: Interval | Rate | None,
    write_value: Callable[[float], str],
    write_bound: Callable[[float], str],
    between: str = DASH,
) -> SafeString:
    """Write a value over its interval, or n/a if there is none."""
    if not interval:
        return mark_safe('<span class="value none">n/a</span>')
    value, low, high = write_value(interval["value"]), interval["low"], interval["high"]
    bounds = "" if low is None or high is None else f"{write_bound(low)}{between}{write_bound(high)}"
    return mark_safe(f'<span class="value">{value}</span> <span class="interval">{bounds}</span>')
