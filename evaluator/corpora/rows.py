"""A labelled text on its way into a release."""

from dataclasses import dataclass

HUMAN, MACHINE = 0, 1
CLASSES = ("human", "machine")


@dataclass(slots=True)
class Row:
    """Rows with the same `link` came from one record, or were joined on an id, and so belong to one group.

    `anchor` is the hash of their question or human text. `group` is the anchor that stands for all those merged
    with it.
    """

    text: str
    label: int
    source: str
    link: str
    question: str = ""
    domain: str = ""
    generator: str = ""
    attack: str = ""
    anchor: str = ""
    group: str = ""
    split: str = ""
