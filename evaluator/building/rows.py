"""A labelled text on its way into a release."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypedDict

from evaluator.data.labels import HUMAN as HUMAN
from evaluator.data.labels import MACHINE as MACHINE
from evaluator.records import Json
from evaluator.release.manifest import ClassName

CLASSES: tuple[ClassName, ClassName] = ("human", "machine")


@dataclass(slots=True)
class Row:
    """One text, with its label, its facets and its place in the release.

    Rows with the same `link` came from one record, or were joined on an id, and so belong to one group. `anchor` is the
    hash of their question or human text. `group` is the anchor that stands for all those merged with it.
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


class CorpusSummary(TypedDict):
    """What a source's card in the manifest records of its corpus."""

    revisions: dict[str, str]
    generation: Json | None
    kept: int
    dropped: dict[str, int]


@dataclass
class Corpus:
    """Rows, with a count of those dropped on the way. `revisions` says exactly what they were read or made from."""

    rows: list[Row]
    revisions: dict[str, str] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    generation: Json | None = None

    def keep(self, rows: list[Row], reason: str) -> None:
        """Keep only `rows`, and count the rest under `reason`."""
        self.dropped[reason] += len(self.rows) - len(rows)
        self.rows = rows

    def summary(self) -> CorpusSummary:
        dropped = dict(sorted((+self.dropped).items()))
        return {"revisions": self.revisions, "generation": self.generation, "kept": len(self.rows), "dropped": dropped}


def with_both_classes(rows: list[Row], key: Callable[[Row], str], ignored_attack: str | None = None) -> list[Row]:
    """Keep the rows whose key has a human row and a machine row that is not of `ignored_attack`."""
    humans = {key(row) for row in rows if row.label == HUMAN}
    both = humans & {key(row) for row in rows if row.label == MACHINE and row.attack != ignored_attack}
    return [row for row in rows if key(row) in both]
