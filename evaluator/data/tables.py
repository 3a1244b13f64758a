"""Reading the tables that users supply: CSV, JSON Lines, JSON and Parquet."""

import csv
import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO, TypedDict, TypeVar

import numpy as np

from evaluator.errors import InputError

T = TypeVar("T")

MAX_TEXT_CHARACTERS = 2_000_000
LINES_ABOVE_HEADER = 50
LABELS = {
    **dict.fromkeys(["0", "0.0", "0,0", "false", "human"], 0),
    **dict.fromkeys(["1", "1.0", "1,0", "true", "machine", "ai"], 1),
}


@dataclass(frozen=True)
class Table:
    """Columns by their lower-case name. `positions` holds each row's line (or record) number, for messages."""

    path: Path
    columns: dict[str, list[Any]]
    positions: Sequence[int]
    unit: str = "line"
    decimal_comma: bool = False

    def parse(self, name: str, convert: Callable[[Any], T]) -> list[T]:
        """Convert a column's values. A ValueError from `convert` says what a value should have been."""
        values: list[T] = []
        for value in self.columns[name]:
            try:
                values.append(convert(value))
            except ValueError as error:
                shown = "missing" if value in (None, "") else f"{value!r:.60}"
                where = f"{self.path}, {self.unit} {self.positions[len(values)]}"
                raise InputError(f"{where}: {name} is {shown}, but must be {error}.") from None
        return values

    def labels(self, name: str = "label") -> np.ndarray:
        return np.array(self.parse(name, _label), dtype=np.int8)

    def numbers(self, name: str) -> np.ndarray:
        return np.array(self.parse(name, _number_with_comma if self.decimal_comma else _number))

    def texts(self, name: str = "text") -> list[str]:
        return self.parse(name, as_text)

    def names(self, name: str) -> list[str]:
        """Return an optional column of short values.

        A missing value is the empty string.
        """
        values = self.columns.get(name, [None] * len(self.positions))
        return ["" if value is None else str(value).strip() for value in values]

    def groups(self) -> list[str] | None:
        """Return the `group` column, if there is one.

        A row that leaves it empty is a group by itself.
        """
        if "group" not in self.columns:
            return None
        return [name or f"\n{row}" for row, name in enumerate(self.names("group"))]


class _Dialect(TypedDict):
    """The options of `csv.reader` that a header shows."""

    delimiter: str
    skipinitialspace: bool


def read_table(path: Path, required: Sequence[str]) -> Table:
    """Read a table that has the `required` columns. Its format comes from its suffix, and is CSV by default."""
    try:
        suffixes = {suffix.lower() for suffix in path.suffixes}
        if ".parquet" in suffixes:
            table = _read_parquet(path)
        else:
            with path.open(encoding="utf-8-sig", newline="") as file:
                if suffixes & {".jsonl", ".ndjson", ".json"} and path.suffix.lower() not in (".csv", ".tsv"):
                    table = _read_json(path, file)
                else:
                    table = _read_csv(path, file, required)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not table.positions:
        raise InputError(f"{path} has no rows.")
    if missing := [name for name in required if name not in table.columns]:
        raise InputError(f"{path} has no {missing[0]} column. It has: {', '.join(table.columns):.200}.")
    return table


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


def _label(value: Any) -> int:
    if (label := LABELS.get(str(value).strip().lower())) is None:
        raise ValueError("0 or human, or 1, machine or ai")
    return label


def _number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("a finite number such as 0.25")
    return number


def _number_with_comma(value: str) -> float:
    return _number(value.replace(",", "."))


def _column_name(name: str) -> str:
    return name.strip().lower()


def _by_name(path: Path, columns: Iterable[tuple[str, list[Any]]]) -> dict[str, list[Any]]:
    """Key columns by their lower-case names, refusing two of one name."""
    named: dict[str, list[Any]] = {}
    for name, values in columns:
        key = _column_name(name)
        if key and named.setdefault(key, values) is not values:
            raise InputError(f"{path} has two columns named {key}.")
    return named


def _read_parquet(path: Path) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(path).read()
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from None
    return Table(path, _by_name(path, table.to_pydict().items()), range(1, len(table) + 1), "row")


def _read_json(path: Path, file: TextIO) -> Table:
    """Read JSON Lines, or one JSON value: a list of records, a list of texts, or an object of parallel lists."""
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    opening = list(islice(lines, 2))
    records: Iterable[tuple[int, Any]]
    if not opening or (len(opening) == 2 and all(line.lstrip().startswith("{") for _, line in opening)):
        unit = "line"
        records = ((number, _decode(path, line, number)) for number, line in chain(opening, lines))
    else:
        file.seek(0)
        unit = "record"
        records = enumerate(_records(path, _decode(path, file.read(), 1)), 1)
    positions, rows = [], []
    for position, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{path}, {unit} {position}: expected a JSON object.")
        positions.append(position)
        rows.append({_column_name(name): value for name, value in record.items()})
    names = dict.fromkeys(chain.from_iterable(rows))
    if len(names) > 1000:
        raise InputError(f"{path} has more than 1,000 different fields.")
    return Table(path, {name: [row.get(name) for row in rows] for name in names}, positions, unit)


def _records(path: Path, value: Any) -> list[Any]:
    """Turn a JSON file's one value into a list of records."""
    if isinstance(value, list):
        return [{"text": item} if isinstance(item, str) else item for item in value]
    if not isinstance(value, dict) or not all(isinstance(column, list) for column in value.values()):
        return [value]
    if len(set(map(len, value.values()))) > 1:
        raise InputError(f"{path} holds lists of different lengths, so they cannot be read side by side.")
    return [dict(zip(value, cells, strict=True)) for cells in zip(*value.values(), strict=True)]


def _decode(path: Path, source: str, line: int) -> Any:
    """Parse JSON that starts on this line of the file."""
    try:
        return json.loads(source.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}, line {line}: the JSON is nested too deeply or holds too long a number.") from None


def _read_csv(path: Path, file: TextIO, required: Sequence[str]) -> Table:
    """Read a delimited file. Lines above the header and blank rows are skipped, and short rows are padded."""
    csv.field_size_limit(MAX_TEXT_CHARACTERS)
    header_line, header, dialect = _find_header(path, file, required)
    reader = csv.reader(file, strict=True, **dialect)
    width = len(header)
    positions, cells = [], []
    line = header_line + 1
    try:
        for row in reader:
            if "".join(row).strip():
                if len(row) != width:
                    if "".join(row[width:]).strip():
                        raise InputError(
                            f"{path}, line {line}: {len(row)} cells under {width} headings. "
                            f"Put quotation marks around values that contain {dialect['delimiter']!r}."
                        )
                    row = (row + [""] * width)[:width]
                positions.append(line)
                cells += row
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: not valid CSV ({error}). Check its quotation marks.") from None
    columns = _by_name(path, ((name, cells[index::width]) for index, name in enumerate(header)))
    # Where commas separate cells, one inside a number is more likely to mark thousands than decimals.
    return Table(path, columns, positions, decimal_comma=dialect["delimiter"] != ",")


def _find_header(path: Path, file: TextIO, required: Sequence[str]) -> tuple[int, list[str], _Dialect]:
    """Read up to the first line that names the required columns. How it separates them sets the dialect."""
    first = ""
    for number, line in enumerate(islice(file, LINES_ABOVE_HEADER), 1):
        first = first or line.strip()
        for delimiter in ",;\t|":
            dialect: _Dialect = {"delimiter": delimiter, "skipinitialspace": f"{delimiter} " in line}
            header = next(csv.reader([line[:100_000]], **dialect), [])
            if set(required) <= set(map(_column_name, header)):
                return number, header, dialect
    if not first:
        raise InputError(f"{path} is empty.")
    raise InputError(f"{path} needs a header with the columns {' and '.join(required)}. It begins: {first!r:.100}")
