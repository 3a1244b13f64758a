"""One file's records as rows, by the source's field mapping."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evaluator.building.corpora.patterns import PLACEHOLDERS
from evaluator.building.recipe import Fields, Source
from evaluator.building.rows import CLASSES, HUMAN, MACHINE, Row
from evaluator.data.tables import Table, as_text, read_table


def map_rows(name: str, source: Source, path: Path, file: str) -> Iterator[Row]:
    fields = Fields(**{role: field.lower() for role, field in source.fields if field})
    sides = {label: field for label, field in ((HUMAN, fields.human), (MACHINE, fields.machine)) if field}
    needed = list(sides.values()) or [fields.text, *([] if source.label else [fields.label])]
    named = [getattr(fields, role) for role in sorted(source.fields.model_fields_set & {"question", "group"})]
    table = read_table(path, [*needed, *named])
    questions, ids = table.names(fields.question), table.names(fields.group)
    domains, generators, attacks = (_spelt_alike(table.names(getattr(fields, role))) for role in PLACEHOLDERS)
    for index, label, text in _texts(table, source, fields, sides):
        position = index // (source.rows_per_group or 1)
        if id := ids[index] or (source.join and source.rows_per_group and f"{position + 1}"):
            link = f"{source.join or name}/{id}"
        else:
            link = f"{name}/{file} #{position + 1}"
        row = Row(text, label, name, link, questions[index], domains[index] or source.domain)
        if label == MACHINE:
            row.generator, row.attack = generators[index] or source.generator, attacks[index] or source.attack
        yield row


def _spelt_alike(values: list[str]) -> list[str]:
    """One domain typed as "News" and "news." would otherwise be two. Each gets its commonest spelling."""
    usual: dict[str, str] = {}
    spelling = {
        value: usual.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        for value, _ in Counter(values).most_common()
    }
    return [spelling[value] for value in values]


def _texts(table: Table, source: Source, fields: Fields, sides: dict[int, str]) -> Iterator[tuple[int, int, str]]:
    """Each text with its record's index and its label."""
    if not sides and not source.label:
        labels, texts = table.labels(fields.label).tolist(), table.parse(fields.text, _first_text)
        yield from zip(range(len(texts)), labels, texts, strict=True)
        return
    for label, field in (sides or {CLASSES.index(str(source.label)): fields.text}).items():
        yield from ((index, label, text) for index, text in enumerate(table.parse(field, _first_text)))


def _first_text(value: Any) -> str:
    """Of a list of answers, the first that is not blank. A missing text is empty, and is counted when dropped."""
    texts = [as_text("" if item is None else item) for item in (value if isinstance(value, list) else [value])]
    return next((text for text in texts if text.strip()), "")
