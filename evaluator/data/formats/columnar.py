"""Parquet, Arrow, and the data frames that convert to Arrow."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from evaluator.data.formats.text_files import MAX_RATIO, max_unpacked_size
from evaluator.data.table import Table, by_name
from evaluator.errors import InputError

# Fewer than other formats take, since the size of a row is not known until it is read.
BATCH_ROWS = 1000


def read_parquet(path: Path, name: str) -> Iterator[Table]:
    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if sum(group.total_byte_size for group in groups) > max_unpacked_size(path):
                raise InputError(f"{name} unpacks to over {MAX_RATIO} times its size.")
            yield from _tables(name, file.schema_arrow, file.iter_batches(BATCH_ROWS))
    except pa.ArrowException as error:
        raise InputError(f"{name} is not a readable Parquet file: {error}") from None


def read_arrow(path: Path, name: str) -> Iterator[Table]:
    """Read either of Arrow's layouts: the stream that `datasets` saves, or the file that is also called Feather."""
    try:
        with pa.memory_map(str(path)) as source:
            if source.read_at(6, 0) == b"ARROW1":
                file = pa.ipc.open_file(source)
                yield from _tables(name, file.schema, map(file.get_batch, range(file.num_record_batches)))
            else:
                stream = pa.ipc.open_stream(source)
                yield from _tables(name, stream.schema, stream)
    except pa.ArrowException as error:
        raise InputError(f"{name} is not a readable Arrow file: {error}") from None


def read_frame(frame: Any, name: str) -> Iterator[Table]:
    """Read a pandas or Polars frame, an Arrow table, or a `datasets.Dataset`."""
    try:
        table = pa.table(frame.with_format("arrow")[:] if hasattr(frame, "with_format") else frame)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise InputError(f"{name} cannot be read as a table: {error}") from None
    return _tables(name, table.schema, table.to_batches())


def _tables(name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[Table]:
    class_names = _class_names(schema)
    read = 0
    for batch in batches:
        for start in range(0, len(batch), BATCH_ROWS):
            part = pa.table(batch.slice(start, BATCH_ROWS)).flatten()
            columns = []
            for field, column in zip(part.column_names, part.columns, strict=True):
                cells = column.to_pylist()
                if names := class_names.get(field):
                    cells = [names[cell] if cell in range(len(names)) else cell for cell in cells]
                columns.append((field, cells))
            yield Table(name, by_name(name, columns), range(read + 1, read + len(part) + 1), "row")
            read += len(part)


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Return the names that `datasets` stores for each column of class numbers. Its class 1 may well be human."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        named = {field: each["names"] for field, each in features.items() if isinstance(each, dict) and "names" in each}
    except (KeyError, ValueError, TypeError, AttributeError):
        return {}
    return {field: names for field, names in named.items() if not all(str(name)[-1:].isdigit() for name in names)}
