"""One file's records as rows, by the source's field mapping."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from evaluator.building.recipe import Source
from evaluator.building.rows import MACHINE, Row
from evaluator.data import advice, labels
from evaluator.data.facets import MACHINE_FACETS, NO_ATTACK, STORED_FACETS
from evaluator.data.language import language_code
from evaluator.data.layout import Layout, UnknownLabelError, first_text, require_even_lists
from evaluator.data.table import Table, column_name, unify_spellings
from evaluator.data.tables import MissingColumnsError, read_table
from evaluator.errors import InputError

# What data sets call their splits.
SPLIT_NAMES = {
    "": "",
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# A column with more values than this holds titles or the like, among which "Human" is just a word.
MAX_WRITERS = 50


@dataclass
class SourceFile:
    """One file of a source. `settings` are the source's, with the values that the file's name gives.

    `wildcards` are what each `*` of its pattern stood for. `by_position` holds the rows that are to be joined with
    other files' by their place, each after its place. `attacked_humans` are the human rows of a file
    of both classes whose own record names an attack, as RAID's do.
    """

    source: str
    name: str
    settings: Source
    wildcards: tuple[str, ...] = ()
    rows: list[Row] = field(default_factory=list)
    by_position: list[tuple[int, Row]] = field(default_factory=list)
    attacked_humans: list[Row] = field(default_factory=list)


def read_rows(file: SourceFile, path: Path) -> None:
    """Give a file a row for each of its texts."""
    source = file.settings
    layout = _layout_of(source)
    try:
        table = read_table(path, _required_columns(layout))
        texts = list(_texts(table, layout))
    except (MissingColumnsError, UnknownLabelError) as error:
        raise advice.explain(error, layout, "text", with_labels=True).worded_for("recipe") from None

    def values_of(role: str) -> list[str]:
        return table.names(column_name(getattr(source.fields, role)))

    if layout.label and source.fields.label:
        _require_one_class(table, layout)
    questions, ids, group_ids = values_of("question"), values_of("id"), values_of("group")
    if source.join and "id" in source.fields.model_fields_set:
        group_ids = [group_id or id for group_id, id in zip(group_ids, ids, strict=True)]
    splits = _splits(table, values_of("split"), source)
    facets = {facet: unify_spellings(values_of(facet)) for facet in STORED_FACETS}
    for index, label, text in texts:
        position = index // (source.rows_per_group or 1) + 1
        row = Row(text, label, file.source, f"{file.source}/{file.name} #{position}", questions[index], file=file.name)
        row.source_id, row.source_split, row.is_raw = ids[index], splits[index], not source.clean
        _set_facets(row, {facet: values[index] for facet, values in facets.items()}, source)
        if group_ids[index]:
            row.link = f"{source.join or file.source}/{group_ids[index]}"
        elif source.join and source.rows_per_group:
            file.by_position.append((position, row))
        if label != MACHINE and layout.reads_labels and facets["attack"][index].lower() not in ("", NO_ATTACK):
            file.attacked_humans.append(row)
        file.rows.append(row)


@lru_cache(1000)
def as_language(value: str) -> str:
    """Return a language's code. A value that names no known language is kept, since it can still be a slice."""
    return value and (language_code(value) or value.lower())


def _set_facets(row: Row, values: dict[str, str], source: Source) -> None:
    """Give a row the facets of its record, or else those of its source."""
    for facet, value in values.items():
        # A source of human texts alone may say what was done to them, as when a model has polished them.
        if row.label == MACHINE or facet not in MACHINE_FACETS or (facet == "attack" and source.label == "human"):
            setattr(row, facet, value or getattr(source, facet))
    if row.attack.lower() == NO_ATTACK and (source.attack or row.label != MACHINE):
        row.attack = source.attack
    row.language = as_language(row.language)


def _splits(table: Table, values: list[str], source: Source) -> list[str]:
    """Return the split that the source itself gives each record, or "" where it gives none."""
    splits = []
    for index, value in enumerate(values):
        name = value or source.split or ""
        if name.lower() not in SPLIT_NAMES:
            remedy = 'To ignore the column, set fields.split = "".' if value else "It comes from the file's name."
            raise InputError(
                f"{table.place(index)}: the split is {name!r:.60}, but must be train, dev, validation or test. {remedy}"
            )
        splits.append(SPLIT_NAMES[name.lower()])
    return splits


def _layout_of(source: Source) -> Layout:
    fields = {role: name for role, name in source.fields if name and role in source.fields.model_fields_set}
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


def _require_one_class(table: Table, layout: Layout) -> None:
    """Raise if every row is given one label, although a column calls some of them human and others something else."""
    contents = {layout.column(role) for role in ("text", "question", "id", "group", "domain")}
    for name in (name for name in table.columns if name not in contents):
        values = Counter(filter(None, table.names(name)))
        if len(values) > MAX_WRITERS:
            continue
        human = [value for value in values if labels.normalised(value) in labels.HUMAN_WORDS]
        if human and (others := [value for value in values if value not in human]):
            raise InputError(
                f"Every text of {table.name} would be labelled {layout.label}, but its {name} is {human[0]!r} in "
                f"{values[human[0]]:,} rows and {others[0]!r:.60} in {values[others[0]]:,}. If that says who wrote "
                f'them, use a recipe with fields.label = "{name}" and human_labels = ["{human[0]}"], and no label. '
                'If not, set fields.label = "".'
            )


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
