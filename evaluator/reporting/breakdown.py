"""The slices of a user's own data: its texts by the values of any columns, alone or crossed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evaluator.data.dataset import Dataset
from evaluator.data.facets import LENGTHS, MACHINE_FACETS, STORED_FACETS, length_bins
from evaluator.data.labels import WRITER_COLUMNS
from evaluator.data.table import column_name
from evaluator.data.wording import natural_order, some_of
from evaluator.errors import InputError

MAX_SLICES = 20_000
# A facet with more values than this is broken down only if it is asked for.
MAX_DEFAULT_VALUES = 30
BLANK = "(blank)"

# The columns that one breakdown crosses. With two, it is a matrix.
Breakdown = tuple[str, ...]


class Cell(NamedTuple):
    """The texts that have one value in each column of a breakdown.

    Its `machine` texts are ranked against the `reference` human texts. Those are its own `human` texts, except that a
    generator or an attack meets those of every generator and attack, and texts with none to meet get them all.
    """

    columns: Breakdown
    values: tuple[str, ...]
    human: np.ndarray
    machine: np.ndarray
    reference: np.ndarray

    @property
    def key(self) -> str:
        """Its name in a report: `COLUMN/VALUE`, or `COLUMN/VALUE/COLUMN/VALUE` in a matrix."""
        return "/".join(part for pair in zip(self.columns, self.values, strict=True) for part in pair)


def parse_breakdowns(by: Sequence[str | Sequence[str]]) -> list[Breakdown]:
    """Read the values of --by.

    >>> parse_breakdowns(["Domain", "generator, attack", ("a", "b")])
    [('domain',), ('generator', 'attack'), ('a', 'b')]
    """
    lists = (each.split(",") if isinstance(each, str) else each for each in by)
    return list(dict.fromkeys(tuple(dict.fromkeys(map(column_name, columns))) for columns in lists))


def default_breakdowns(dataset: Dataset) -> list[Breakdown]:
    """Return the facets and levels of folders that say something that the label does not."""
    breakdowns: list[Breakdown] = []
    for name, values in dataset.columns.items():
        if name in STORED_FACETS or name.removeprefix("folder").isdecimal():
            by_class = [set(values[dataset.labels == label].tolist()) for label in (0, 1)]
            if 1 < max(map(len, by_class)) <= MAX_DEFAULT_VALUES:
                breakdowns.append((name,))
    return breakdowns


def whole(dataset: Dataset) -> Cell:
    human, machine = (np.flatnonzero(dataset.labels == label) for label in (0, 1))
    return Cell((), (), human, machine, reference=human)


def cells_of(dataset: Dataset, breakdowns: Sequence[Breakdown]) -> list[Cell]:
    """Return every cell that holds a text, in the order of the breakdowns and then of their values."""
    columns = {name: _Column(dataset, name) for name in dict.fromkeys(name for each in breakdowns for name in each)}
    everything = whole(dataset)
    cells: list[Cell] = []
    for breakdown in breakdowns:
        for cell in _cells(breakdown, [columns[name] for name in breakdown], everything):
            cells.append(cell)
            if len(cells) > MAX_SLICES:
                raise InputError(f"Breaking down by {','.join(breakdown)} gives over {MAX_SLICES:,} slices.")
    return cells


class _Column:
    """A column's distinct `values` in order, and each text's number among them."""

    def __init__(self, dataset: Dataset, name: str) -> None:
        if name == "length" and name not in dataset.columns and dataset.texts:
            dataset.columns[name] = length_bins(dataset.texts)
        if name not in dataset.columns:
            choices = some_of(list(dataset.columns), 30) or "none"
            raise InputError(f"There is no column {name!r:.60} to break the figures down by. There are: {choices}.")
        cells = dataset.columns[name].tolist()
        values = sorted(set(cells), key=lambda value: (natural_order(value), value))
        if set(values) <= LENGTHS.keys():
            values.sort(key=LENGTHS.__getitem__)
        numbers = {value: number for number, value in enumerate(values)}
        self.values = [value or BLANK for value in values]
        self.numbers = np.fromiter(map(numbers.__getitem__, cells), np.min_scalar_type(len(values)), len(cells))
        of_humans = np.unique(self.numbers[dataset.labels == 0])
        self.is_of_machines = name in (*MACHINE_FACETS, *WRITER_COLUMNS) or len(of_humans) <= 1


def _cells(breakdown: Breakdown, columns: list[_Column], everything: Cell) -> Iterator[Cell]:
    shared = [index for index, column in enumerate(columns) if not column.is_of_machines]
    humans, machines = (_rows_by_values(columns, rows) for rows in (everything.human, everything.machine))
    references = _rows_by_values([columns[index] for index in shared], everything.human)
    nothing = everything.human[:0]
    for numbers in sorted(humans.keys() | machines.keys()):
        values = tuple(column.values[number] for column, number in zip(columns, numbers, strict=True))
        human, machine = humans.get(numbers, nothing), machines.get(numbers, nothing)
        if set(values) == {BLANK} and len(human) == len(everything.human) and not len(machine):
            continue  # human texts have no generator, and these are all of them
        reference = references.get(tuple(numbers[index] for index in shared), everything.human)
        yield Cell(breakdown, values, human, machine, reference if len(machine) else human)


def _rows_by_values(columns: list[_Column], rows: np.ndarray) -> dict[tuple[int, ...], np.ndarray]:
    """Split rows by their numbers in these columns."""
    if not columns or not len(rows):
        return {(): rows} if len(rows) else {}
    numbers = np.array([column.numbers[rows] for column in columns])
    order = np.lexsort(numbers[::-1])
    numbers = numbers.take(order, axis=1)
    starts = np.flatnonzero(np.r_[True, (numbers[:, 1:] != numbers[:, :-1]).any(axis=0)])
    return dict(zip(map(tuple, numbers[:, starts].T.tolist()), np.split(rows[order], starts[1:]), strict=True))
