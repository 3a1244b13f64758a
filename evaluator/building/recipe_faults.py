"""What is wrong with a recipe, in the words of its TOML file rather than of the validator."""

import difflib
import json
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

MAX_FAULTS = 5
_NAME = "at most 50 lower-case letters, digits, dots, underscores and hyphens"
_PATTERNS = {
    "hub": 'a data set and its revision, as in "org/name@main"',
    "github": 'a repository and the hash of a commit, as in "owner/name@1a2b3c4"',
    "endpoint": "an address that starts with http:// or https://",
    "datasets": 'the name of a Hub data set, as in "org/name"',
}
# By the validator's name for the fault, what the value must be. Its context fills the braces.
_EXPECTED = {
    "string_type": "text in quotes",
    "list_type": "a list in square brackets",
    "dict_type": "a table",
    "model_type": "a table",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "literal_error": "{expected}",
    "greater_than": "more than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than_equal": "at most {le}",
    "string_too_long": "at most {max_length} characters long",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
}


def describe_faults(error: ValidationError, model: type[BaseModel], written: Mapping[str, Any]) -> str:
    """Describe the first few faults in what was `written` for a model, one on each line."""
    lines = list(dict.fromkeys(_describe(fault, model, written) for fault in error.errors()))
    if len(lines) > MAX_FAULTS:
        lines[MAX_FAULTS:] = [f"There are {len(lines) - MAX_FAULTS} more faults."]
    return "\n".join(lines)


def _describe(fault: Mapping[str, Any], model: type[BaseModel], written: Mapping[str, Any]) -> str:
    path, kind = fault["loc"], fault["type"]
    is_nested = len(path) > 1 and path[0] in ("sources", "generators", "suites")
    place = _place(path, written) if is_nested else "the recipe"
    keys = [part for part in (path[2:] if is_nested else path) if isinstance(part, str)]
    key = ".".join(keys)
    value = json.dumps(fault["input"], ensure_ascii=False, default=str)[:60]
    if kind == "value_error":
        return f"In {place}, {fault['ctx']['error']}."
    if kind == "missing":
        return f"In {place}, {key} is missing."
    if kind == "extra_forbidden":
        known = list(_table_at(model, path[:-1]).model_fields)
        close = difflib.get_close_matches(keys[-1], known, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The keys are: {', '.join(known)}."
        return f"In {place}, {key} is not a key. {hint}"
    if path == ("suites",) and kind == "list_type":
        return "In the recipe, each suite must start with [[suites]], in double brackets."
    if key == "[key]":
        return f"The name of {place} must be {_NAME}."
    if keys[:1] == ["human_labels"] and len(keys) > 1:
        return f"In {place}, human_labels has {value}, but must list texts or whole numbers."
    if kind == "string_pattern_mismatch":
        expected = _PATTERNS.get(key, _NAME)
    else:
        expected = _EXPECTED.get(kind, "something else").format_map(fault.get("ctx", {})).replace("'", '"')
    return f"In {place}, {key or 'the value'} is {value}, but must be {expected}."


def _place(path: Sequence[str | int], written: Mapping[str, Any]) -> str:
    """Name the source, generator or suite at the start of a path. A suite without a name is given by its number."""
    kind, which = str(path[0]), path[1]
    if isinstance(which, int):
        suite = written[kind][which]
        which = suite.get("name", which + 1) if isinstance(suite, dict) else which + 1
    return f"{kind.removesuffix('s')} {which!s:.60}"


def _table_at(model: type[BaseModel], path: Sequence[str | int]) -> type[BaseModel]:
    """Return the model of the table at a path, in which a list's index or a table's own name is no field."""
    parts = iter(path)
    for part in parts:
        annotation: Any = model.model_fields[str(part)].annotation
        model = next(each for each in (annotation, *get_args(annotation)) if hasattr(each, "model_fields"))
        if part in ("sources", "generators", "suites"):
            next(parts, None)
    return model
