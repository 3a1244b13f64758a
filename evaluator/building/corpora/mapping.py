"""One file's records as rows, by the source's field mapping."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evaluator.building.recipe import Fields, Source
from evaluator.building.rows import CLASSES, HUMAN, MACHINE, Row
from evaluator.data.facets import MACHINE_FACETS, STORED_FACETS
from evaluator.data.tables import Table, as_text, read_table


def map_rows(name: str, source: Source, path: Path, file: str) -> Iterator[Row]:
    """Yield a row for each text in one file of the source called `name`."""
    fields = Fields.model_validate({role: field.lower() for role, field in source.fields if field})
    class_fields = {label: field for label, field in ((HUMAN, fields.human), (MACHINE, fields.machine)) if field}
    table = read_table(path, _required_columns(source, fields, class_fields))
    questions = table.names(fields.question)
    ids = table.names(fields.group)
    facets = {facet: _unify_spellings(table.names(getattr(fields, facet))) for facet in STORED_FACETS}
    for index, label, text in _texts(table, source, fields, class_fields):
        position = index // (source.rows_per_group or 1) + 1
        if ids[index]:
            link = f"{source.join or name}/{ids[index]}"
        elif source.join and source.rows_per_group:
            link = f"{source.join}/{position}"
        else:
            link = f"{name}/{file} #{position}"
        row = Row(text, label, name, link, questions[index])
        for facet, values in facets.items():
            if label == MACHINE or facet not in MACHINE_FACETS:
                setattr(row, facet, values[index] or getattr(source, facet))
        yield row


def _required_columns(source: Source, fields: Fields, class_fields: dict[int, str]) -> list[str]:
    """List the columns that a file must have: its texts, its labels, and a question or group that the recipe names."""
    if class_fields:
        columns = list(class_fields.values())
    elif source.label:
        columns = [fields.text]
    else:
        columns = [fields.text, fields.label]
    return columns + [getattr(fields, role) for role in ("group", "question") if role in source.fields.model_fields_set]


def _unify_spellings(values: list[str]) -> list[str]:
    """Give each value its commonest spelling, so that "News" and "news." are one domain."""
    usual: dict[str, str] = {}
    spelling = {
        value: usual.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        for value, _ in Counter(values).most_common()
    }
    return [spelling[value] for value in values]


def _texts(
    table: Table, source: Source, fields: Fields, class_fields: dict[int, str]
) -> Iterator[tuple[int, int, str]]:
    """Yield each text, after its record's index and its label."""
    if not class_fields and not source.label:
        labels = table.labels(fields.label).tolist()
        texts = table.parse(fields.text, _first_text)
        yield from zip(range(len(texts)), labels, texts, strict=True)
        return
    for label, field in (class_fields or {CLASSES.index(str(source.label)): fields.text}).items():
        yield from ((index, label, text) for index, text in enumerate(table.parse(field, _first_text)))


def _first_text(value: Any) -> str:
    """Return a text, or the first of a list that is not blank.

    A missing text is empty, and is counted when dropped.
    """
    texts = [as_text("" if item is None else item) for item in (value if isinstance(value, list) else [value])]
    return next((text for text in texts if text.strip()), "")
