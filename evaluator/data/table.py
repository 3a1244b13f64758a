"""Rows of a user's file as named columns, and the values that a column may hold."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evaluator.errors import InputError

MAX_TEXT_CHARACTERS = 2_000_000
MAX_COLUMNS = 1000
# Files are read in batches of at most so many rows, and about so many characters.
BATCH_ROWS, BATCH_CHARACTERS = 5000, 20_000_000


class Wanted(NamedTuple):
    """The columns that a reader needs: all of `required`, and one of `any_of`. They tell a header from a title."""

    required: tuple[str, ...] = ()
    any_of: tuple[str, ...] = ()

    def is_met_by(self, names: Collection[str]) -> bool:
        has_choice = not self.any_of or any(name in names for name in self.any_of)
        return has_choice and all(name in names for name in self.required)


@dataclass(frozen=True)
class Table:
    """Columns by their lower-case name. `positions` holds each row's line (or record) number, for messages.

    A table `is_ragged` if it was made of lists of different lengths, which are padded with None.
    """

    name: str
    columns: dict[str, list[Any]]
    positions: Sequence[int]
    unit: str = "line"
    decimal_comma: bool = False
    is_ragged: bool = False

    def __len__(self) -> int:
        return len(self.positions)

    def place(self, row: int) -> str:
        """Say where a row is in its file."""
        return f"{self.name}, {self.unit} {self.positions[row]}" if self.unit else self.name

    def parse[T](self, name: str, convert: Callable[[Any], T]) -> list[T]:
        """Convert a column's values. A ValueError from `convert` says what a value should have been."""
        values: list[T] = []
        for value in self.columns[name]:
            try:
                values.append(convert(value))
            except ValueError as error:
                shown = "missing" if value in (None, "") else f"{value!r:.60}"
                raise InputError(f"{self.place(len(values))}: {name} is {shown}, but must be {error}.") from None
        return values

    def texts(self, name: str = "text") -> list[str]:
        return self.parse(name, as_text)

    def names(self, name: str) -> list[str]:
        """Return an optional column of short values. A missing value is the empty string."""
        if name not in self.columns:
            return [""] * len(self)
        cells = self.columns[name]
        return list(map(str.strip if set(map(type, cells)) == {str} else as_name, cells))

    def scores(self, name: str) -> tuple[np.ndarray, bool]:
        """Return a column of scores, with NaN for a blank, and whether they were written as percentages."""
        cells = self.columns[name]
        with suppress(TypeError, ValueError, OverflowError):  # most columns hold plain numbers throughout
            if np.isfinite(numbers := np.fromiter(map(float, cells), float, len(cells))).all():
                return numbers, False
        is_percent = any(isinstance(cell, str) and "%" in cell for cell in cells)

        def as_score(cell: Any) -> float:
            if cell is None or cell != cell:
                return math.nan
            if not isinstance(cell, str):
                return _as_number(cell)
            if not (cell := cell.strip()):
                return math.nan
            number = _as_number((cell.replace(",", ".") if self.decimal_comma else cell).removesuffix("%"))
            if is_percent and number and not cell.endswith("%"):
                raise ValueError("a percentage, as the other scores are")
            return number / 100 if is_percent else number

        return np.array(self.parse(name, as_score), dtype=float), is_percent


def column_name(name: object) -> str:
    return str(name).strip().lower()


def by_name(source: str, columns: Iterable[tuple[Any, list[Any]]]) -> dict[str, list[Any]]:
    """Key columns by their lower-case names, refusing two of one name. A column without a name is left out."""
    named: dict[str, list[Any]] = {}
    for name, values in columns:
        key = column_name(name)
        if key and named.setdefault(key, values) is not values:
            raise InputError(f"{source} has two columns named {key}.")
    return named


def as_text(value: Any) -> str:
    """Return a value that can be scored as a text, or raise a ValueError that says what it must be."""
    if not isinstance(value, str):
        raise ValueError("a string")
    if len(value) > MAX_TEXT_CHARACTERS:
        raise ValueError(f"at most {MAX_TEXT_CHARACTERS:,} characters long")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ValueError("valid Unicode") from None
    return value


def as_name(value: Any) -> str:
    """Return a short value, such as an id, as it reads in any format.

    >>> [as_name(value) for value in (7, 7.0, " 7 ", None)]
    ['7', '7', '7', '']
    """
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def unify_spellings(values: list[str]) -> list[str]:
    """Give each value its commonest spelling, so that "News" and "news." are one domain."""
    usual: dict[str, str] = {}
    spelling = {
        value: usual.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        for value, _ in Counter(values).most_common()
    }
    return [spelling[value] for value in values]


def _as_number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("a finite number such as 0.25")
    return number
