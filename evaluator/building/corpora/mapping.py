"""One file's records as rows, by the source's field mapping."""

from collections.abc import Iterator
from pathlib import Path

from evaluator.building.recipe import Source
from evaluator.building.rows import MACHINE, Row
from evaluator.data import advice, labels
from evaluator.data.facets import MACHINE_FACETS, NO_ATTACK, STORED_FACETS
from evaluator.data.layout import Layout, UnknownLabelError, first_text, require_even_lists
from evaluator.data.table import Table, unify_spellings
from evaluator.data.tables import MissingColumnsError, read_table
from evaluator.errors import InputError


def map_rows(name: str, source: Source, path: Path, file: str) -> Iterator[Row]:
    """Yield a row for each text in one file of the source called `name`."""
    layout = _layout_of(source)
    try:
        table = read_table(path, _required_columns(layout))
        texts = list(_texts(table, layout))
    except (MissingColumnsError, UnknownLabelError) as error:
        raise advice.explain(error, layout, "text", with_labels=True).worded_for("recipe") from None
    questions = table.names(layout.column("question"))
    ids = table.names(layout.column("group"))
    facets = {facet: unify_spellings(table.names(layout.column(facet))) for facet in STORED_FACETS}
    for index, label, text in texts:
        position = index // (source.rows_per_group or 1) + 1
        if ids[index]:
            link = f"{source.join or name}/{ids[index]}"
        elif source.join and source.rows_per_group:
            link = f"{source.join}/{position}"
        else:
            link = f"{name}/{file} #{position}"
        row = Row(text, label, name, link, questions[index], is_raw=not source.clean)
        for facet, values in facets.items():
            # A source of human texts alone may say what was done to them, as when a model has polished them.
            if label == MACHINE or facet not in MACHINE_FACETS or (facet == "attack" and source.label == "human"):
                setattr(row, facet, values[index] or getattr(source, facet))
        if row.attack.lower() == NO_ATTACK and (source.attack or label != MACHINE):
            row.attack = source.attack
        yield row


def _layout_of(source: Source) -> Layout:
    fields = {role: field for role, field in source.fields if field and role in source.fields.model_fields_set}
    is_paired = "human" in fields or "machine" in fields
    return Layout(fields, tuple(map(str, source.human_labels)), None if is_paired else source.label)


def _required_columns(layout: Layout) -> list[str]:
    """List the columns that a file must have. One for a facet may be missing, since the source can give its value."""
    facets = {layout.column(facet) for facet in STORED_FACETS} - {layout.column("label")}
    return [name for name in layout.wanted("text", with_labels=True).required if name not in facets]


def _texts(table: Table, layout: Layout) -> Iterator[tuple[int, int, str]]:
    """Yield each text, after its record's index and its label. A missing text is empty, and is counted when dropped."""
    require_even_lists(table)
    for column, label in layout.sides("text"):
        row_labels = _checked_labels(table, layout) if label is None else [label] * len(table)
        yield from zip(range(len(table)), row_labels, table.parse(column, first_text), strict=True)


def _checked_labels(table: Table, layout: Layout) -> list[int]:
    """Return a table's labels, unless a column says that they are reversed.

    The audit looks for that too, but of these columns a release keeps only the generator.
    """
    row_labels = layout.labels(table)
    dropped = {name: table.names(name) for name in table.columns if name != layout.column("generator")}
    if not layout.human and (sign := labels.reversal_in_columns(row_labels, dropped)):
        raise InputError(
            f"The labels of {table.name} may be reversed: {sign}. "
            "Say which value means human, as in human_labels = [1]."
        )
    return row_labels.tolist()
