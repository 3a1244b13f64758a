"""Counts and lists of users' values, as messages and tables give them."""

import re
from collections.abc import Sequence


def number_of(count: int, noun: str) -> str:
    """Put a count before a noun.

    >>> number_of(1, "text"), number_of(1200, "text")
    ('1 text', '1,200 texts')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(values: Sequence[str], limit: int = 5) -> str:
    """List the first few values, and count the rest.

    >>> some_of(["a", "b", "c"], 2)
    'a, b and 1 more'
    """
    listed = ", ".join(value if len(value) <= 100 else f"...{value[-97:]}" for value in values[:limit])
    return f"{listed} and {len(values) - limit:,} more" if len(values) > limit else listed


def counted(values: Sequence[str], noun: str, limit: int = 5) -> str:
    """Count values, and name the first few.

    >>> counted(["t1", "t2"], "id")
    '2 ids (t1, t2)'
    """
    return f"{number_of(len(values), noun)} ({some_of(values, limit)})"


def natural_order(value: str) -> list[str]:
    """Return a sort key that puts "20% human" before "100% human"."""
    return [piece.zfill(12) if piece.isdecimal() else piece.lower() for piece in re.split(r"(\d+)", value)]
