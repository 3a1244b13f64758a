"""A roster: a table that is given beside some documents, and says more about each, such as who wrote it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from evaluator.data.ids import short_names
from evaluator.data.layout import Layout
from evaluator.data.locations import DataFile, find_files
from evaluator.data.table import Wanted
from evaluator.data.tables import TABLE_SUFFIXES, MissingColumnsError, read_batches, read_table, suffix_of
from evaluator.data.wording import counted, some_of
from evaluator.errors import InputError

# For each document, its values by column.
Listed = dict[DataFile, dict[str, str]]


def find_with_rosters(
    locations: Sequence[str | Path], layout: Layout, unpacked: ExitStack, warnings: list[str]
) -> tuple[list[DataFile], Listed]:
    """List the files to read. Beside documents, a table that holds no texts is a roster, and adds to their columns."""
    tables = [each for each in locations if suffix_of(Path(each).name) in TABLE_SUFFIXES and Path(each).is_file()]
    if 0 < len(tables) < len(locations):
        of_the_rest: list[str] = []
        files = find_files([each for each in locations if each not in tables], unpacked, of_the_rest)
        if all(file.has_document_suffix for file in files):
            first_columns = {table: _first_column_without_texts(Path(table), layout) for table in tables}
            if all(first_columns.values()):
                warnings += of_the_rest
                listed: Listed = {file: {} for file in files}
                for table, column in first_columns.items():
                    _add_roster(Path(table), column, listed, warnings)
                return files, listed
    return find_files(locations, unpacked, warnings), {}


def _first_column_without_texts(path: Path, layout: Layout) -> str:
    """Return the name of a table's first column, or nothing if it holds texts of its own."""
    try:
        next(read_batches(path, Wanted(tuple(side.column for side in layout.sides("text")))))
    except MissingColumnsError as error:
        return next(iter(error.table.columns), "")
    return ""


def _add_roster(path: Path, first_column: str, listed: Listed, warnings: list[str]) -> None:
    """Give each document the values of its row, which is found by the column that names the most documents."""
    table = read_table(path, [first_column])
    columns = {name: table.names(name) for name in table.columns}
    paths = [str(file.relative) for file in listed]
    pairs = ((names, keys) for names in (paths, *short_names(paths)) for keys in columns.values())
    names, keys = max(pairs, key=lambda pair: len(set(pair[0]) & set(pair[1])))
    if not (shared := set(names) & set(keys)):
        raise InputError(
            f"{path} has no texts, and none of its columns names the documents, such as {some_of(paths, 3)}."
        )
    if repeated := [
        name for each in (names, keys) for name, count in Counter(each).items() if count > 1 and name in shared
    ]:
        raise InputError(
            f"{path} cannot be matched with the documents, because of {counted(repeated, 'repeated name')}."
        )
    row_of = {key: row for row, key in enumerate(keys)}
    for file, name in zip(listed, names, strict=True):
        listed[file] |= {column: values[row_of[name]] for column, values in columns.items() if name in shared}
    if unlisted := [each for each, name in zip(paths, names, strict=True) if name not in shared]:
        warnings.append(f"{path} has no row for {counted(unlisted, 'document')}.")
