"""File patterns whose placeholders carry facts, as in `glimpse/{domain}_{generator}.json`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from evaluator.errors import InputError

PLACEHOLDERS = {
    "domain": "[^/.]+?",
    "language": "[^/.]+?",
    "generator": "[^/]+?",
    "attack": "[^/.]+?",
    "split": "[^/.]+?",
}


class Match(NamedTuple):
    """A file that fits a pattern, with the value of each placeholder and what each `*` stood for."""

    file: str
    values: dict[str, str]
    wildcards: tuple[str, ...]


def matches(pattern: str, names: Iterable[str]) -> list[Match]:
    """Return the names that fit the pattern.

    `*` and placeholders stay within one folder. Only a generator's name may hold a dot, as gpt-3.5 does.

    >>> matches("{domain}_*.csv", ["news_1.csv", "news.csv", "old/news_1.csv"])
    [Match(file='news_1.csv', values={'domain': 'news'}, wildcards=('1',))]
    """
    parts = re.split(r"(\*+|\{\w*\})", pattern)
    variables = [part.strip("{}") if part[0] == "{" else "*" for part in parts[1::2]]
    placeholders = [variable for variable in variables if variable != "*"]
    if not set(placeholders) <= set(PLACEHOLDERS) or len(set(placeholders)) < len(placeholders):
        allowed = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
        raise InputError(f"The pattern {pattern} may use each of these once: {allowed}.")
    parts[0::2] = map(re.escape, parts[0::2])
    parts[1::2] = [f"({PLACEHOLDERS.get(variable, '[^/]*')})" for variable in variables]
    expression = re.compile("".join(parts))
    fitting = []
    for name in sorted(names):
        if match := expression.fullmatch(name):
            pieces = list(zip(variables, match.groups(), strict=True))
            values = {variable: value for variable, value in pieces if variable != "*"}
            fitting.append(Match(name, values, tuple(value for variable, value in pieces if variable == "*")))
    return fitting


def as_glob(pattern: str) -> str:
    """Return a glob that finds at least the files that fit the pattern."""
    return re.sub(r"(?:\*|\{\w*\})+", "*", re.sub(r"[\[?]", r"[\g<0>]", pattern))
