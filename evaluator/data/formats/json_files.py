"""JSON Lines, and JSON in the shapes that data sets and scores are published in."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from evaluator.data.formats.text_files import lines_of, max_unpacked_size, open_text
from evaluator.data.table import BATCH_CHARACTERS, BATCH_ROWS, MAX_COLUMNS, Table, Wanted, column_name
from evaluator.errors import InputError
from evaluator.records import Json

# One JSON value has to be parsed whole.
MAX_JSON_CHARACTERS = 1_000_000_000
MAX_DEPTH = 3


def read_json(path: Path, name: str, wanted: Wanted) -> Iterator[Table]:
    """Read JSON Lines, or one JSON value. A nested field is a column with a dotted name, such as `meta.source`."""
    if _has_a_record_on_each_line(path):
        lines = ((number, line) for number, line in enumerate(lines_of(path, name), 1) if line.strip())
        records = ((number, _decode(name, line, number), len(line)) for number, line in lines)
        yield from _batches(name, records, "line", wanted)
        return
    limit = min(MAX_JSON_CHARACTERS, max_unpacked_size(path))
    with open_text(path) as file:
        source = file.read(limit + 1)
    if len(source) > limit:
        raise InputError(f"{name} is one JSON value of over {limit:,} characters. Save it as JSON Lines.")
    if source.strip():
        value = _decode(name, source, 1)
        del source
        yield from tables_of(value, name, wanted)


def tables_of(value: Any, name: str, wanted: Wanted) -> Iterator[Table]:
    """Yield the rows of one value: a list of records or of texts, an object of lists, or a single record."""
    if isinstance(value, dict):
        fields = _flattened(value)
        lists = {field: cells for field, cells in fields.items() if isinstance(cells, list)}
        of_records = [cells for cells in lists.values() if cells and isinstance(cells[0], dict)]
        is_record = wanted.is_met_by(fields.keys() - lists.keys())
        if len(of_records) == 1 and not is_record:
            value = of_records[0]
        elif lists and not is_record:
            yield _side_by_side(name, _with_short_names(lists, wanted), wanted)
            return
        elif len(value) > 1 and "score" in wanted.required and not is_record and all(map(_is_number, value.values())):
            value = [{"id": key, "score": score} for key, score in value.items()]
    items = value if isinstance(value, list) else [value]
    records = ((number, item if type(item) is dict else _as_record(item), 0) for number, item in enumerate(items, 1))
    yield from _batches(name, records, "record", wanted)


def _has_a_record_on_each_line(path: Path) -> bool:
    """Return whether the first two lines each open an object. Published files often have the other suffix."""
    with open_text(path) as file:
        opening = file.read(BATCH_CHARACTERS)
    lines = list(islice(filter(str.strip, opening.split("\n", 100)), 2))
    return len(lines) == 2 and all(line.lstrip().startswith("{") for line in lines)


def _as_record(item: Any) -> Any:
    if isinstance(item, str):
        return {"text": item}
    return {"score": item} if _is_number(item) else item


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _batches(name: str, records: Iterable[tuple[int, Any, int]], unit: str, wanted: Wanted) -> Iterator[Table]:
    """Gather records, each with its position and size, into tables. A field is a column from its first record on."""
    fields: dict[str, None] = {}

    def table(positions: list[int], rows: list[Json]) -> Table:
        keys = set(chain.from_iterable(rows))
        if any(key != column_name(key) for key in keys) or dict in set(map(type, _values(rows))):
            rows = list(map(_flattened, rows))
        fields.update(dict.fromkeys(chain.from_iterable(rows)))
        if len(fields) > MAX_COLUMNS:
            raise InputError(f"{name} has more than {MAX_COLUMNS:,} different fields.")
        columns = {field: [row.get(field) for row in rows] for field in fields}
        return Table(name, _with_short_names(columns, wanted), positions, unit)

    positions: list[int] = []
    rows: list[Json] = []
    size = 0
    for position, record, characters in records:
        if not isinstance(record, dict):
            raise InputError(f"{name}, {unit} {position}: expected a JSON object.")
        positions.append(position)
        rows.append(record)
        size += characters
        if len(rows) == BATCH_ROWS or size > BATCH_CHARACTERS:
            yield table(positions, rows)
            positions, rows, size = [], [], 0
    if rows:
        yield table(positions, rows)


def _values(rows: list[Json]) -> Iterator[Any]:
    return chain.from_iterable(map(dict.values, rows))


def _flattened(record: Json, prefix: str = "", depth: int = MAX_DEPTH) -> Json:
    """Return a record with lower-case names, and with the fields of nested objects beside its own."""
    flat: Json = {}
    for key, value in record.items():
        if isinstance(value, dict) and depth and len(value) <= 50:
            flat |= _flattened(value, f"{prefix}{column_name(key)}.", depth - 1)
        else:
            flat[prefix + column_name(key)] = value
    return flat


def _with_short_names(columns: dict[str, list[Any]], wanted: Wanted) -> dict[str, list[Any]]:
    """Let a required column be named by the end of its dotted name, where only one ends so."""
    for short in wanted.required:
        endings = [field for field in columns if field.endswith(f".{short}")]
        if short not in columns and len(endings) == 1:
            columns[short] = columns.pop(endings[0])
    return columns


def _side_by_side(name: str, lists: dict[str, list[Any]], wanted: Wanted) -> Table:
    """Make a table of the wanted lists, and of the others that are as long."""
    lengths = {len(lists[field]) for field in (*wanted.required, *wanted.any_of) if field in lists}
    if not lengths or not wanted.is_met_by(lists):
        lengths = set(map(len, lists.values()))
    longest = max(lengths)
    columns = {
        field: cells + [None] * (longest - len(cells)) for field, cells in lists.items() if len(cells) in lengths
    }
    return Table(name, columns, range(1, longest + 1), "record", is_ragged=len(lengths) > 1)


def _decode(name: str, source: str, line: int) -> Any:
    """Parse JSON that starts on this line of the file."""
    try:
        return json.loads(source.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise InputError(f"{name}, line {line}: the JSON is nested too deeply or holds too long a number.") from None
