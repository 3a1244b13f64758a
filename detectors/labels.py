"""A classifier's classes: where its head keeps them, and which mean machine, judged from their names alone."""

import re
from collections.abc import Sequence

# The last layer of a classification head, under each name that transformers gives it. It has a row for each class.
HEAD_WEIGHTS = (
    "classifier.out_proj.weight",
    "classification_head.out_proj.weight",
    "classifier.weight",
    "score.weight",
    "logits_proj.weight",
)

_FILLER = {"text", "written", "authored", "by", "content", "label", "class", "is", "likely"}
_HUMAN = {"human", "humans", "real", "authentic"}
_MACHINE = {
    "ai",
    "machine",
    "fake",
    "generated",
    "synthetic",
    "artificial",
    "llm",
    "gpt",
    "chatgpt",
    "bot",
    "humanized",
    "humanised",
}
# Words that say what a machine did, but not by themselves that a machine did it.
_MACHINE_MANNER = {"edited", "paraphrased", "rewritten", "polished", "chat", "2", "3", "4", "5"}


def machine_classes(names: Sequence[str]) -> list[int] | None:
    """Return the indices of the machine classes, or None unless every name is unmistakable.

    >>> machine_classes(["Fake", "Real"]), machine_classes(["LABEL_0", "LABEL_1"]), machine_classes(["not AI", "AI"])
    ([0], None, None)
    """
    sides = [_is_machine(name) for name in names]
    if None in sides or (len(sides) > 1 and len(set(sides)) == 1):
        return None
    return [index for index, side in enumerate(sides) if side]


def _is_machine(name: str) -> bool | None:
    """Return whether a class's name means machine, or None if it is unclear."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    words = set(re.findall(r"[^\W\d_]+|\d+", spaced.lower())) - _FILLER
    if words & _HUMAN and words <= _HUMAN | {"generated"}:
        return False
    if words & _MACHINE and words <= _MACHINE | _MACHINE_MANNER:
        return True
    return None
