"""How a metric is written and drawn, wherever it appears."""

from collections.abc import Callable
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import METRICS, Metric

register = template.Library()

DASH = "\N{EN DASH}"
# What guessing gives.
CHANCE = {"auroc": 0.5, "auprc": 0.5, "eer": 0.5, "brier": 0.25, "fpr_at_95_tpr": 0.95}


@register.filter
def figure(interval: Interval | None) -> SafeString:
    return _stacked(interval, "{:.4f}".format, "{:.3f}".format)


@register.filter
def heading(metric: Metric) -> SafeString:
    arrow, better = ("↑", "higher") if metric.higher_is_better else ("↓", "lower")
    return format_html('{}&nbsp;<span role="img" aria-label="{} is better">{}</span>', metric.label, better, arrow)


@register.filter
def plot(interval: Interval | None) -> SafeString | str:
    """The value as a dot and its interval as a bar, on an axis from 0 to 1."""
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
def percent(share: Any) -> str:
    return f"{share:.1%}" if isinstance(share, int | float) else "n/a"


@register.filter
def item(mapping: Any, key: str) -> Any:
    return mapping.get(key) if mapping else None


@register.filter
def per_thousand(rate: Any) -> SafeString:
    def count(share: float) -> str:
        return f"{1000 * share:.1f}" if 0 < share < 0.001 else f"{1000 * share:,.0f}"

    return _stacked(rate, count, count)


@register.filter
def share(rate: Any) -> SafeString:
    return _stacked(rate, percent, lambda bound: f"{100 * bound:.0f}")


@register.filter
def difference(gap: Any) -> SafeString:
    return _stacked(gap, lambda value: _signed(value, 4), lambda bound: _signed(bound, 3), " to ")


@register.filter
def heat(value: Any, metric: Metric = METRICS[0]) -> str:
    """A cell's class: from `heat-0` at guessing to `heat-5` at perfect, or `heat-under` if worse than guessing."""
    if not value:
        return ""
    chance = CHANCE[metric.key]
    merit = (value["value"] - chance) / (int(metric.higher_is_better) - chance)
    return "heat-under" if merit < -0.1 else f"heat-{min(5, max(0, int(merit * 6)))}"


@register.filter
def heat_cell(found: Any, metric: Metric = METRICS[0]) -> SafeString:
    if not found:
        return mark_safe('<td class="none">n/a</td>')
    bounds = f"{found['low']:.3f} to {found['high']:.3f}"
    return mark_safe(f'<td class="{heat(found, metric)}" title="{bounds}">{found["value"]:.3f}</td>')


@register.filter
def cells(found: dict[str, Any], by: Metric | None = None) -> SafeString:
    """The five metrics, of which `by` orders the table."""
    return mark_safe("".join(f'<td class="number{" sorted" * (m == by)}">{figure(found[m.key])}</td>' for m in METRICS))


@register.filter
def place(found: Any, catalogue: dict[str, Any]) -> str:
    """The title of the slice that a worst case is from."""
    return catalogue[found["slice"]]["title"] if found else ""


@register.filter
def span(ranks: list[int] | None) -> str:
    return f"{ranks[0]}{DASH}{ranks[1]}" if ranks and ranks[0] != ranks[1] else ""


@register.filter
def millions(count: int | None) -> str:
    if not count:
        return ""
    size, unit = next((size, unit) for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, "")) if count >= size)
    return f"{count / size:.{int(count < 10 * size and size > 1)}f}{unit}"


def _signed(value: float, decimals: int) -> str:
    return f"{value:+.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def _stacked(
    found: Any, value: Callable[[float], str], bound: Callable[[float], str], between: str = DASH
) -> SafeString:
    """A figure over its interval."""
    if not found:
        return mark_safe('<span class="value none">n/a</span>')
    bounds = "" if found["low"] is None else f"{bound(found['low'])}{between}{bound(found['high'])}"
    return mark_safe(f'<span class="value">{value(found["value"])}</span> <span class="interval">{bounds}</span>')
