"""What the arguments of `compare` and its relatives mean: the items, and the values that options give each."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evaluator.data.locations import HUB_PREFIX, names_tables
from evaluator.data.wording import some_of
from evaluator.errors import InputError

_NAMED = re.compile(r"(?P<name>[^=/:]+)=(?P<rest>.+)", re.DOTALL)


class ItemArgument(NamedTuple):
    """An item as it was typed: a `detector`, or else `files` of scores and the `column` that holds them."""

    name: str
    detector: str = ""
    files: tuple[str, ...] = ()
    column: str | None = None


def parse_items(arguments: Sequence[str]) -> list[ItemArgument]:
    """Read `[NAME=]DETECTOR` and `[NAME=]FILE[#COLUMN]`. Files that are given one name are read as one."""
    items: list[ItemArgument] = []
    for argument in arguments:
        named = None if Path(argument[:250]).exists() else _NAMED.fullmatch(argument)
        item = parse_item(named["rest"], named["name"].strip()) if named else parse_item(argument)
        earlier = next((each for each in items if item.name and each.name == item.name), None)
        if earlier and earlier.files and item.files and earlier.column == item.column:
            items[items.index(earlier)] = earlier._replace(files=earlier.files + item.files)
        else:
            items.append(item)
    return with_names(items)


def parse_item(argument: str, name: str = "") -> ItemArgument:
    location, _, column = argument.rpartition("#")
    if location and _is_score_file(location) and not Path(argument).exists():
        return ItemArgument(name, files=(location,), column=column)
    return ItemArgument(name, files=(argument,)) if _is_score_file(argument) else ItemArgument(name, argument)


def with_names(items: list[ItemArgument]) -> list[ItemArgument]:
    """Give each item that has no name the shortest one that tells it from the others."""
    choices = [[item.name] if item.name else _possible_names(item) for item in items]
    named: list[ItemArgument] = []
    for index, item in enumerate(items):
        taken = {name for other, names in enumerate(choices) if other != index for name in names}
        name = next((name for name in choices[index] if name not in taken), item.name or choices[index][-1])
        if name in (each.name for each in named):
            raise InputError(f"Two items are called {name}. Give each a name of its own, as in NAME={name}.")
        named.append(item._replace(name=name))
    return named


def values_by_name(option: str, arguments: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Read the values of an option that takes `[NAME=]VALUE`. One without a name is for every item that has none."""
    values: dict[str, str] = {}
    for argument in arguments:
        name, _, value = argument.rpartition("=")
        if values.setdefault(name and item_named(name, names), value) != value:
            raise InputError(f"{option} is given twice for {name or 'every item'}.")
    return values


def item_named(name: str, names: Sequence[str]) -> str:
    matches = [each for each in names if each == name] or [each for each in names if each.lower() == name.lower()]
    if len(matches) != 1:
        raise InputError(f"No item is called {name!r:.60}. They are: {some_of(names, 20)}.")
    return matches[0]


def _is_score_file(argument: str) -> bool:
    is_entry_point = ":" in argument and not argument.startswith(HUB_PREFIX) and not Path(argument).exists()
    return names_tables(argument) and not is_entry_point and not Path(argument).is_dir()


def _possible_names(item: ItemArgument) -> list[str]:
    """Return what an item could be called, shortest first."""
    if item.detector:
        return [item.detector.rstrip("/").rpartition("/")[2].removeprefix("builtin:"), item.detector]
    path = Path(item.files[0])
    whole = item.files[0] + (f"#{item.column}" if item.column else "")
    return list(filter(None, [item.column, path.stem, path.parent.name, whole]))
