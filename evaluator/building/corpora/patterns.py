"""File patterns whose placeholders carry facts, as in `glimpse/{domain}_{generator}.json`."""

import re
from collections.abc import Iterable

from evaluator.errors import InputError

PLACEHOLDERS = {"domain": "[^/.]+?", "language": "[^/.]+?", "generator": "[^/]+?", "attack": "[^/.]+?"}


def matches(pattern: str, names: Iterable[str]) -> list[tuple[str, dict[str, str]]]:
    """Return the names that fit the pattern, each with its placeholders' values.

    `*` and placeholders stay within one folder. Only a generator's name may hold a dot, as gpt-3.5 does.

    >>> matches("{domain}_*.csv", ["news_1.csv", "news.csv", "old/news_1.csv"])
    [('news_1.csv', {'domain': 'news'})]
    """
    parts = re.split(r"(\*+|\{\w*\})", pattern)
    placeholders = [part[1:-1] for part in parts[1::2] if part[0] == "{"]
    if not set(placeholders) <= set(PLACEHOLDERS) or len(set(placeholders)) < len(placeholders):
        raise InputError(
            f"The pattern {pattern} may use {{domain}}, {{language}}, {{generator}} and {{attack}}, once each."
        )
    parts[0::2] = map(re.escape, parts[0::2])
    parts[1::2] = [
        "[^/]*" if part[0] == "*" else f"(?P<{part[1:-1]}>{PLACEHOLDERS[part[1:-1]]})" for part in parts[1::2]
    ]
    expression = re.compile("".join(parts))
    return [(name, match.groupdict()) for name in sorted(names) if (match := expression.fullmatch(name))]


def as_glob(pattern: str) -> str:
    """Return a glob that finds at least the files that fit the pattern."""
    return re.sub(r"(?:\*|\{\w*\})+", "*", re.sub(r"[\[?]", r"[\g<0>]", pattern))
