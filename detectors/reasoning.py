"""Telling a model's answer from the reasoning that it writes between `<think>` tags."""

import re

OPENING_TAG = "<think>"

_OPENING = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_CLOSING = re.compile(r"</think(?:ing)?>", re.IGNORECASE)


def without_reasoning(output: str) -> str:
    """Return what follows the last closing tag, up to any tag that is left open.

    Some chat templates put the opening tag in the prompt, so that an output has only the closing one.

    >>> [without_reasoning(output) for output in ("<think>Hm.</think>Yes.", "Hm.</think>Yes.", "<think>Hm")]
    ['Yes.', 'Yes.', '']
    """
    return _OPENING.split(_CLOSING.split(output)[-1])[0]


def ends_in_reasoning(output: str) -> bool:
    """Return whether the output stops inside a block that is never closed."""
    return bool(_OPENING.search(_CLOSING.split(output)[-1]))


def opened_by(prompt: str) -> str:
    """Return the tag with which to begin the output of a prompt, if the prompt has opened a block for it.

    >>> opened_by("Assistant: <think>\\n"), opened_by("Assistant:")
    ('<think>', '')
    """
    return OPENING_TAG if prompt.rstrip().endswith(OPENING_TAG) else ""
