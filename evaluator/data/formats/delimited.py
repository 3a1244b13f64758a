"""CSV and TSV, as spreadsheets and scripts write them."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from evaluator.data.formats.text_files import lines_of
from evaluator.data.table import BATCH_CHARACTERS, BATCH_ROWS, MAX_TEXT_CHARACTERS, Table, Wanted, by_name, column_name
from evaluator.errors import InputError

LINES_ABOVE_HEADER = 50
DELIMITERS = ",;\t|"
MAX_HEADER_CHARACTERS = 100_000

_QUOTED_CELL = re.compile(r'"((?:[^"]++|"")*+)("?)(.*)', re.DOTALL)


class Header(NamedTuple):
    """A file's line of column names, and how it separates them. It `is_wanted` if it has the columns asked for."""

    line: int
    names: list[str]
    delimiter: str
    has_spaces: bool
    is_wanted: bool


def read_delimited(path: Path, name: str, wanted: Wanted) -> Iterator[Table]:
    """Read a delimited file. Lines above the header and blank rows are skipped, and short rows are padded."""
    csv.field_size_limit(MAX_TEXT_CHARACTERS)
    header = find_header(path, name, wanted)
    width = len(header.names)
    is_unquoted = header.delimiter == "\t" and _is_unquoted(islice(lines_of(path, name), header.line, None), width)
    reader = csv.reader(
        islice(lines_of(path, name), header.line, None),
        strict=header.is_wanted,  # otherwise it is read only to say what it holds
        delimiter=header.delimiter,
        skipinitialspace=header.has_spaces,
        quoting=csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL,
    )

    def table(positions: list[int], cells: list[str]) -> Table:
        columns = by_name(name, ((heading, cells[index::width]) for index, heading in enumerate(header.names)))
        # Where commas separate cells, one inside a number is more likely to mark thousands than decimals.
        return Table(name, columns, positions, decimal_comma=header.delimiter != ",")

    positions: list[int] = []
    cells: list[str] = []
    size, line = 0, header.line + 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                if len(row) != width:
                    if header.is_wanted and any(map(str.strip, row[width:])):
                        raise InputError(
                            f"{name}, line {line}: {len(row)} cells under {width} headings. "
                            f"Put quotation marks around values that contain {header.delimiter!r}."
                        )
                    row = (row + [""] * width)[:width]
                positions.append(line)
                cells += row
                size += sum(map(len, row))
                if len(positions) == BATCH_ROWS or size > BATCH_CHARACTERS:
                    yield table(positions, cells)
                    positions, cells, size = [], [], 0
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: not valid CSV ({error}). Check its quotation marks.") from None
    if positions:
        yield table(positions, cells)


def find_header(path: Path, name: str, wanted: Wanted) -> Header:
    """Return the first line that names the wanted columns or, if none does, the likeliest header."""
    readings: list[Header] = []
    for number, line in enumerate(islice(lines_of(path, name), LINES_ABOVE_HEADER), 1):
        if not line.strip():
            continue
        candidates = []
        for delimiter in DELIMITERS:
            has_spaces = f"{delimiter} " in line
            names = next(csv.reader([line[:MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=has_spaces))
            is_wanted = wanted.is_met_by(set(map(column_name, names)))
            candidates.append(Header(number, names, delimiter, has_spaces, is_wanted))
        is_tsv = ".tsv" in path.name.lower()
        best = max(candidates, key=lambda each: (each.is_wanted, len(each.names), is_tsv and each.delimiter == "\t"))
        if best.is_wanted:
            return best
        readings.append(best)
    if not readings:
        raise InputError(f"{name} is empty.")
    return next((each for each in readings[:5] if looks_like_header(each.names)), readings[0])


def looks_like_header(names: list[str]) -> bool:
    """Return whether a row has several short cells, as a title and a line of prose do not."""
    filled = [name for name in map(column_name, names) if name]
    return len(filled) > 1 and all(len(name) <= 60 and not name.endswith(".") for name in filled)


def _is_unquoted(lines: Iterator[str], width: int) -> bool:
    """Return whether quotation marks in a tab-separated file are part of its texts.

    The first cell that opens with one, and shows which it is, decides. Read the wrong way, a text that opens with a
    quotation mark would swallow every row up to the next.
    """
    filled = (line.rstrip("\r\n") for line in lines if line.strip())
    for line, following in pairwise(chain(filled, [None])):
        assert line is not None
        cells = line.split("\t") if '"' in line else []
        for match in filter(None, map(_QUOTED_CELL.fullmatch, cells)):
            inside, closing, rest = match.groups()
            if rest:
                return True
            if not closing:
                is_next_a_row = following is None or following.lstrip().count("\t") == width - 1
                return width > 1 and len(cells) == width and is_next_a_row
            if '""' in inside:
                return False
    return False
