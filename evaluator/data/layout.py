"""Which columns of a user's table hold what, and its records as labelled texts or scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from evaluator.data import labels
from evaluator.data.facets import STORED_FACETS
from evaluator.data.table import Table, Wanted, as_text, column_name
from evaluator.errors import InputError

ClassName = Literal["human", "machine"]
CLASS_NAMES: tuple[ClassName, ClassName] = ("human", "machine")
# What each row must have besides a label.
Content = Literal["text", "score"]
ROLES = ("text", "label", "id", "group", "question", "score", *CLASS_NAMES, *STORED_FACETS)


class UnknownLabelError(InputError):
    """A label value means neither class. `table` holds the rows around it."""

    def __init__(self, table: Table, column: str, row: int) -> None:
        self.table = table
        value = table.names(column)[row]
        shown = f"{value!r:.60}" if value else "missing"
        super().__init__(f"{table.place(row)}: {column} is {shown}, but must be 0 or human, or 1, machine or ai.")


class Side(NamedTuple):
    """The column that holds one class of a record's texts, or all of them if `label` is None."""

    column: str
    label: int | None


@dataclass(frozen=True)
class Layout:
    """How to read a table.

    `fields` names the column of each role that has another name. A record has a text and a label, or else a `human`
    and a `machine` column. `human` lists the label values that mean human, and `label` is the label of every row.
    """

    fields: Mapping[str, str] = field(default_factory=dict)
    human: tuple[str, ...] = ()
    label: ClassName | None = None

    def __post_init__(self) -> None:
        if self.label not in (None, *CLASS_NAMES):
            raise InputError(f"The label of every row can be human or machine, not {self.label!r:.40}.")
        if self.label and (self.human or self.is_paired):
            raise InputError("One label for every row cannot go with human values, or a human or machine column.")

    @property
    def is_paired(self) -> bool:
        """Whether the column that a text is in gives its label."""
        return any(name in self.fields for name in CLASS_NAMES)

    @property
    def reads_labels(self) -> bool:
        """Whether labels come from a column."""
        return not self.is_paired and not self.label

    @property
    def label_names_writer(self) -> bool:
        """Whether the label column holds "human" or else a model's name."""
        return self.column("label") in (*labels.WRITER_COLUMNS, self.column("generator"))

    def column(self, role: str) -> str:
        return column_name(self.fields.get(role, role))

    def sides(self, content: Content) -> list[Side]:
        if self.is_paired:
            return [Side(self.column(name), label) for label, name in enumerate(CLASS_NAMES) if name in self.fields]
        return [Side(self.column(content), CLASS_NAMES.index(self.label) if self.label else None)]

    def wanted(self, content: Content | None, *, with_labels: bool) -> Wanted:
        """Return the columns that a table must have: its content, its labels, and every other that is named."""
        required = [side.column for side in self.sides(content or "text")] if content or self.is_paired else []
        if with_labels and self.reads_labels:
            required.append(self.column("label"))
        required += [self.column(role) for role in self.fields if role not in ("text", "score", "label", *CLASS_NAMES)]
        return Wanted(tuple(required), () if required else (self.column("id"), self.column("text")))

    def labels(self, table: Table) -> np.ndarray:
        """Return the labels in a table's label column."""
        values = table.names(self.column("label"))
        meanings = {
            value: labels.label_of(value, self.human, names_writer=self.label_names_writer) for value in set(values)
        }
        if None in meanings.values():
            row = next(row for row, value in enumerate(values) if meanings[value] is None)
            raise UnknownLabelError(table, self.column("label"), row)
        return np.array([meanings[value] for value in values], dtype=np.int8)


def first_text(value: Any) -> str:
    """Return a text, or the first of a list that is not blank. A missing text is empty."""
    texts = [as_text("" if item is None else item) for item in (value if isinstance(value, list) else [value])]
    return next((text for text in texts if text.strip()), "")


def require_even_lists(table: Table) -> None:
    if table.is_ragged:
        raise InputError(f"{table.name} holds lists of different lengths, so they cannot be read side by side.")
