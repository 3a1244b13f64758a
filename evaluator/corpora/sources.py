"""From a recipe's source to rows, by mapping its fields."""

import glob
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from evaluator.corpora import patterns, sotu
from evaluator.corpora.rows import CLASSES, HUMAN, MACHINE, Row
from evaluator.errors import InputError
from evaluator.releases.folder import file_hash
from evaluator.releases.recipe import Fields, Source
from evaluator.tables import Table, as_text, read_table

HC3_FIELDS = Fields(human="human_answers", machine="chatgpt_answers", domain="source")


class Corpus(NamedTuple):
    """`revisions` says exactly what was read: a hash for each file, or a package's version."""

    rows: list[Row]
    revisions: dict[str, str]


def read_source(name: str, source: Source, root: Path) -> Corpus:
    if source.layout == "sotu":
        link = source.join or name
        rows = [Row(text, HUMAN, name, f"{link}/{id}", domain=source.domain) for id, text in sotu.paragraphs()]
        return Corpus(rows, {"sotu": version("sotu")})
    files = _find_files(name, source, root)
    if source.layout == "hc3":
        source = source.model_copy(update={"fields": HC3_FIELDS, "generator": source.generator or "ChatGPT"})
        # all.jsonl repeats the other files, whose names are their domains.
        files = {file: {"domain": Path(file).stem} for file in files if Path(file).stem != "all" or len(files) == 1}
    rows = [row for file, facts in files.items() for row in _rows(name, source.model_copy(update=facts), root, file)]
    return Corpus(rows, {file: file_hash(root / file) for file in files})


def _find_files(name: str, source: Source, root: Path) -> dict[str, dict[str, str]]:
    files: dict[str, dict[str, str]] = {}
    for pattern in source.files:
        found = patterns.matches(pattern, glob.glob(patterns.as_glob(pattern), root_dir=root))  # noqa: PTH207
        if not found:
            raise InputError(f"Source {name}: no file matches {pattern} in {root}. Is --sources right?")
        files |= found
    return files


def _rows(name: str, source: Source, root: Path, file: str) -> Iterator[Row]:
    fields = Fields(**{role: field.lower() for role, field in source.fields if field})
    sides = {label: field for label, field in ((HUMAN, fields.human), (MACHINE, fields.machine)) if field}
    needed = list(sides.values()) or [fields.text, *([] if source.label else [fields.label])]
    named = [getattr(fields, role) for role in sorted(source.fields.model_fields_set & {"question", "group"})]
    table = read_table(root / file, [*needed, *named])
    questions, ids = table.names(fields.question), table.names(fields.group)
    domains, generators, attacks = (table.names(getattr(fields, role)) for role in patterns.PLACEHOLDERS)
    for index, label, text in _texts(table, source, fields, sides):
        link = f"{source.join or name}/{ids[index]}" if ids[index] else f"{name}\n{file}\n{index}"
        row = Row(text, label, name, link, questions[index], domains[index] or source.domain)
        if label == MACHINE:
            row.generator, row.attack = generators[index] or source.generator, attacks[index] or source.attack
        yield row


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
