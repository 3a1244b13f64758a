"""Reading and changing parsed JSON. A path is keys and list positions joined by dots, such as `documents.0.score`."""

from collections.abc import Callable, Iterator

from pydantic import JsonValue


def value_at(value: JsonValue, path: str) -> JsonValue:
    """Return what is at a path, or None if nothing is.

    >>> value_at({"documents": [{"score": 0.5}]}, "documents.0.score")
    0.5
    """
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def leaves(value: JsonValue, path: tuple[str, ...] = ()) -> Iterator[tuple[str, JsonValue]]:
    """Yield each value that is neither an object nor a list, after its path."""
    if isinstance(value, dict | list):
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, (*path, str(step)))
    else:
        yield ".".join(path), value


def map_strings(value: JsonValue, change: Callable[[str], str]) -> JsonValue:
    """Return a copy in which each string has been changed, except the keys of objects."""
    if isinstance(value, dict):
        return {key: map_strings(part, change) for key, part in value.items()}
    if isinstance(value, list):
        return [map_strings(part, change) for part in value]
    return change(value) if isinstance(value, str) else value
