"""How a metric is written and drawn, wherever it appears."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import Metric

register = template.Library()


@register.filter
def figure(interval: Interval | None) -> SafeString:
    if interval is None:
        return format_html('<span class="value">{}</span>', "n/a")
    bounds = "" if interval["low"] is None else f"{interval['low']:.3f}\N{EN DASH}{interval['high']:.3f}"
    return format_html(
        '<span class="value">{}</span> <span class="interval">{}</span>', f"{interval['value']:.4f}", bounds
    )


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
def percent(share: float) -> str:
    return f"{share:.1%}"


@register.filter
def item(mapping: dict[str, Interval | None], key: str) -> Interval | None:
    return mapping[key]
