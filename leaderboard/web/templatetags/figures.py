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

register = template.Library()

DASH = "\N{EN DASH}"
# What guessing gives.
CHANCE = {"auroc": 0.5, "auprc": 0.5, "eer": 0.5, "brier": 0.25, "fpr_at_95_tpr": 0.95}


@register.filter
def figure(interval: Interval | None) -> SafeString:
    """Write a metric's value over its interval."""
    return _stacked(interval, "{:.4f}".format, "{:.3f}".format)


@register.filter
def heading(metric: Metric) -> SafeString:
    """Write a metric's label, with an arrow for which way is better."""
    arrow, better = ("↑", "higher") if metric.higher_is_better else ("↓", "lower")
    return format_html('{}&nbsp;<span role="img" aria-label="{} is better">{}</span>', metric.label, better, arrow)


@register.filter
def plot(interval: Interval | None) -> SafeString | str:
    """Draw the value as a dot and its interval as a bar, on an axis from 0 to 1."""
    if interval is None or interval["low"] is None or interval["high"] is None:
        return ""
    low, value, high = (f"{share:.2%}" for share in (interval["low"], interval["value"], interval["high"]))
    return format_html(
        '<svg class="plot" aria-hidden="true"><line class="axis" x2="100%" y1="50%" y2="50%"/>'
        '<line class="axis" x1="50%" x2="50%" y2="100%"/><line class="range" x1="{}" x2="{}" y1="50%" y2="50%"/>'
        '<circle cx="{}" cy="50%" r="3.5"/></svg>',
        low,
        high,
        value,
    )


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
def cells(summary: Summary, by: Metric | None = None) -> SafeString:
    """Write a table cell for each of the five metrics, marking the one that the table is ordered `by`."""
    html = ""
    for metric in METRICS:
        classes = "number sorted" if metric == by else "number"
        html += f'<td class="{classes}">{figure(summary[metric.key])}</td>'
    return mark_safe(html)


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
