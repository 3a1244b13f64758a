"""The files that `score` writes: an id and a score for each text."""

import csv
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from evaluator.errors import InputError
from evaluator.reporting.escaping import spreadsheet_text

# Some ids, with their scores.
Rows = tuple[list[str] | list[int], list[float]]

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def is_integer(name: str) -> bool:
    """Return whether an id can be written as a number, and read back the same."""
    return bool(_INTEGER.fullmatch(name))


def require_known_format(out: Path) -> None:
    if out.suffix.lower() not in _WRITERS:
        raise InputError(f"The name of {out} must end in one of {', '.join(_WRITERS)}, which gives its format.")


def write_scores(out: Path, batches: Iterable[Rows]) -> None:
    """Write a file in the format of its suffix. It appears whole or not at all."""
    draft = out.with_name(f".{out.name}.draft")
    try:
        _WRITERS[out.suffix.lower()](draft, batches)
        draft.replace(os.path.realpath(out))
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)


def _records(batches: Iterable[Rows]) -> Iterator[str]:
    for ids, scores in batches:
        yield from (json.dumps({"id": name, "score": score}) for name, score in zip(ids, scores, strict=True))


def _write_json(path: Path, batches: Iterable[Rows]) -> None:
    """Write RAID's predictions.json."""
    with path.open("w") as file:
        file.writelines(f"{',' if index else '['}\n{record}" for index, record in enumerate(_records(batches)))
        file.write("\n]\n")


def _write_json_lines(path: Path, batches: Iterable[Rows]) -> None:
    with path.open("w") as file:
        file.writelines(f"{record}\n" for record in _records(batches))


def _write_csv(path: Path, batches: Iterable[Rows]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "score"])
        for ids, scores in batches:
            names = (spreadsheet_text(name) if isinstance(name, str) else name for name in ids)
            writer.writerows(zip(names, scores, strict=True))


def _write_parquet(path: Path, batches: Iterable[Rows]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.concat_tables(pa.table({"id": ids, "score": scores}) for ids, scores in batches), path)


_WRITERS: dict[str, Callable[[Path, Iterable[Rows]], None]] = {
    ".json": _write_json,
    ".jsonl": _write_json_lines,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}
