"""Reading the options that say how data is laid out, as the command line, Python and the site's API all take them."""

import math
from collections.abc import Mapping, Sequence

from evaluator.data.layout import ROLES, ClassName, Layout
from evaluator.errors import InputError


def parse_layout(fields: Mapping[str, str], human: Sequence[object], label: ClassName | None) -> Layout:
    by_role = {role.strip().lower(): column for role, column in fields.items()}
    if unknown := [role for role in by_role if role not in ROLES]:
        raise InputError(
            f"{unknown[0]!r:.40} is not a role. A field is ROLE=COLUMN, and the roles are {', '.join(ROLES)}."
        )
    return Layout(by_role, tuple(map(str, human)), label)


def parse_fields(arguments: Sequence[str]) -> dict[str, str]:
    """Read the values of --field."""
    fields: dict[str, str] = {}
    for argument in arguments:
        role, _, column = argument.partition("=")
        if not column.strip():
            raise InputError(f"--field takes ROLE=COLUMN, such as text=essay, not {argument!r:.60}.")
        if fields.setdefault(role.strip().lower(), column) != column:
            raise InputError(f"--field gives two columns for {role}.")
    return fields


def parse_number(value: str | float, meaning: str) -> float:
    """Read a number, which may be written as a percentage.

    >>> parse_number("5%", "The rate"), parse_number("-1.5", "The threshold")
    (0.05, -1.5)
    """
    text = str(value).strip()
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{meaning} must be a number such as 0.2 or 20%, not {value!r:.40}.")
    return number
