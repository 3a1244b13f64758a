"""What to tell a user whose table does not load: what it holds, and the options that would read it."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

from evaluator.data import labels
from evaluator.data.layout import Content, Layout, UnknownLabelError
from evaluator.data.locations import DataFile
from evaluator.data.table import Table, as_name
from evaluator.data.tables import MissingColumnsError
from evaluator.data.wording import some_of
from evaluator.errors import InputError

MAX_COLUMNS_SHOWN, MAX_VALUES_SHOWN = 25, 6
# Words in the name of a column, or in a value, that suggest what it is.
HUMAN_HINTS = {"human", "real", "original", "student", "person", "authentic"}
MACHINE_HINTS = {*labels.MACHINE_WORDS, "sampled", "samples", "rewritten", "fake"}
TEXT_HINTS = {"text", "generation", "document", "content", "essay", "article", "body"}
SCORE_HINTS = {"score", "prob", "probability", "ai", "prediction", "pred", "confidence"}
LABEL_HINTS = {"label", "labels", "class", "target", "y", "generated", "ai", "gold", "truth", "machine", "human"}

Interface = Literal["command", "python", "recipe"]


class LayoutError(InputError):
    """A table does not fit its layout. `suggestion` is a layout that would probably read it.

    `table` holds its first rows.
    """

    def __init__(self, problem: str, suggestion: Layout | None, table: Table, interface: Interface = "command") -> None:
        self.problem, self.suggestion, self.table = problem, suggestion, table
        write = _WRITERS[interface]
        if suggestion is None:
            example = write(Layout({"text": "COLUMN", "label": "COLUMN"}, human=("VALUE",)))
            advice = f"Name its columns, and the label that means human, as in: {example}"
        elif not write(suggestion):
            advice = "It would be read as it is, with no columns named."
        elif suggestion.label:
            advice = f"Nothing seems to give labels. If people wrote every text, read it with: {write(suggestion)}"
        else:
            advice = f"If that is what they mean, read it with: {write(suggestion)}"
        super().__init__(f"{problem}\n{advice}")

    def worded_for(self, interface: Interface) -> "LayoutError":
        return LayoutError(self.problem, self.suggestion, self.table, interface)

    def lacks_only_labels(self, layout: Layout) -> bool:
        """Return whether the data fits a layout that asks nothing of its labels, but for having none."""
        return not layout.human and self.suggestion == replace(layout, label="human")


@contextmanager
def worded_for(interface: Interface) -> Iterator[None]:
    """Let any `LayoutError` in the block give its advice in the terms of one interface."""
    try:
        yield
    except LayoutError as error:
        raise error.worded_for(interface) from None


def explain(
    error: MissingColumnsError | UnknownLabelError, layout: Layout, content: Content | None, *, with_labels: bool
) -> LayoutError:
    """Add the table's columns and values to an error, with the layout that they suggest."""
    table = error.table
    cause = f"{table.name} has no {error.missing} column." if isinstance(error, MissingColumnsError) else str(error)
    suggestion = _suggest(table, layout, content, with_labels)
    return LayoutError(
        f"{cause} Its columns are:\n{describe(table)}", None if suggestion == layout else suggestion, table
    )


def explain_folders(file: DataFile, table: Table, files: list[DataFile], layout: Layout) -> LayoutError:
    """Say that a document's folders give it no label, and suggest how they could."""
    folders = list(dict.fromkeys(name for each in files for name in each.relative.parent.parts))
    problem = f"{file.name} has no label. A document gets one from a folder called human, or machine."
    if folders:
        problem += f" The folders are: {some_of(folders, 12)}."
    human = [name for name in folders if HUMAN_HINTS & _words(name) and not MACHINE_HINTS & _words(name)]
    if human:
        return LayoutError(problem, replace(layout, human=tuple(human[:12])), table)
    return LayoutError(problem, replace(layout, human=(), label="human"), table)


def describe(table: Table) -> str:
    """List a table's columns, each with its commonest values."""
    lines = []
    for name in list(table.columns)[:MAX_COLUMNS_SHOWN]:
        counts = Counter(filter(None, table.names(name)))
        shown = 1 if is_prose(table.columns[name]) else 3 if len(counts) > 20 else MAX_VALUES_SHOWN
        values = [repr(value if len(value) <= 40 else f"{value[:40]}...") for value, _ in counts.most_common(shown)]
        more = [f"and {len(counts) - shown:,} more"] if len(counts) > shown else []
        lines.append(f"  {name:.60}: {', '.join(values + more) or 'empty'}")
    return "\n".join(lines)


def score_column(table: Table) -> str | None:
    """Guess which column holds scores."""
    suggestion = _suggest(table, Layout(), "score", with_labels=False)
    return suggestion.fields.get("score") if suggestion else None


def _suggest(table: Table, layout: Layout, content: Content | None, with_labels: bool) -> Layout | None:
    """Guess what each column is. The guess is only ever offered, never acted on."""
    fields = {role: name for role, name in layout.fields.items() if layout.column(role) in table.columns}
    layout = replace(layout, fields=fields)
    fits = is_numeric if content == "score" else is_prose
    candidates = [name for name, cells in table.columns.items() if fits(cells)]
    role = content or "text"
    if not layout.is_paired and layout.column(role) not in table.columns:
        human, machine = (_named(candidates, hints) for hints in (HUMAN_HINTS, MACHINE_HINTS))
        if human and machine and human != machine:
            return Layout(fields | {"human": human, "machine": machine})
        others = [name for name in candidates if name not in (layout.column("label"), layout.column("id"))]
        if content == "score":
            column = _named(others, SCORE_HINTS) or (others[0] if len(others) == 1 else None)
        else:
            longest = max(others, key=lambda name: sum(map(len, table.names(name))), default=None)
            column = _named(others, TEXT_HINTS) or longest
        if column:
            layout = replace(layout, fields=fields | {role: column})
        elif content:
            return None
    return _with_labels(table, layout, role) if with_labels and layout.reads_labels else layout


def _with_labels(table: Table, layout: Layout, content: Content) -> Layout | None:
    """Add to a layout the column that seems to hold labels, and the value in it that seems to mean human."""
    named = layout.column("label")
    others = [name for name in table.columns if name != layout.column(content) and not is_prose(table.columns[name])]
    for name in [named] if named in table.columns else others:
        values = sorted(set(table.names(name)) - {""})
        with_column = replace(layout, fields={**layout.fields, "label": name}) if name != named else layout
        if set(map(labels.normalised, values)) <= {"0", "1"}:
            if values and _named([name], LABEL_HINTS):
                return replace(with_column, human=("1",)) if "human" in _words(name) else with_column
        elif human := [value for value in values if HUMAN_HINTS & _words(value) and not MACHINE_HINTS & _words(value)]:
            is_known = all(labels.label_of(value) is not None for value in values)
            return with_column if is_known else replace(with_column, human=tuple(human[:12]))
    return None if named in table.columns else replace(layout, human=(), label="human")


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", name.lower()))


def _named(names: list[str], hints: set[str]) -> str | None:
    return next((name for name in names if hints & _words(name)), None)


def is_prose(cells: list[Any]) -> bool:
    texts = [str(cell) for cell in cells[:50] if cell and isinstance(cell, str | list)]
    return (
        bool(texts)
        and sum(map(len, texts)) > 40 * len(texts)
        and any(" " in text or not text.isascii() for text in texts)
    )


def is_numeric(cells: list[Any]) -> bool:
    """Say whether a column is meant to hold numbers. Exports put a mark or a remark where they have none to give.

    >>> [is_numeric(cells) for cells in (["*%", "--", "N/A", "45%"], ["0.2", "too short"], ["a", "b", "3"], ["--"])]
    [True, True, False, False]
    """
    values = [value for value in map(as_name, cells[:50]) if not re.fullmatch(r"\W*|n/?a", value, re.IGNORECASE)]
    numbers = sum(bool(re.fullmatch(r"[-+]?[\d.,]+(?:e[-+]?\d+)?\s?%?", value)) for value in values)
    return 2 * numbers >= len(values) > 0


def _as_options(layout: Layout) -> str:
    options = [f"--field {shlex.quote(f'{role}={name}')}" for role, name in layout.fields.items()]
    options += [f"--human {shlex.quote(value)}" for value in layout.human]
    return " ".join([*options, f"--label {layout.label}"] if layout.label else options)


def _as_arguments(layout: Layout) -> str:
    arguments = {"fields": dict(layout.fields), "human": list(layout.human), "label": layout.label}
    return ", ".join(f"{name}={value!r}" for name, value in arguments.items() if value)


def _as_toml(layout: Layout) -> str:
    fields = ", ".join(f"{role} = {name!r}" for role, name in layout.fields.items())
    keys = {"fields": fields and f"{{ {fields} }}", "human_labels": list(layout.human)}
    keys["label"] = repr(layout.label) if layout.label else ""
    return " and ".join(f"{key} = {value}" for key, value in keys.items() if value)


_WRITERS: dict[Interface, Callable[[Layout], str]] = {
    "command": _as_options,
    "python": _as_arguments,
    "recipe": _as_toml,
}
