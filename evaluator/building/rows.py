"""A labelled text on its way into a release."""

from bisect import insort
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from evaluator.data.facets import NO_ATTACK
from evaluator.data.labels import HUMAN as HUMAN
from evaluator.data.labels import MACHINE as MACHINE
from evaluator.records import Json
from evaluator.release.manifest import ClassName

CLASSES: tuple[ClassName, ClassName] = ("human", "machine")
# Of each rule in each class. The build later chooses a few public and a few hidden ones among them.
MAX_CHANGES_KEPT = 12


@dataclass(slots=True)
class Row:
    """One text, with its label, its facets and its place in the release.

    Rows with the same `link` came from one record, or were joined on an id, and so belong to one group. `anchor` is the
    hash of their question or human text. `group` is the anchor that stands for all those merged with it.
    `source_id` and `source_split` are the id and the split that its `file` gave it. A row `is_raw` if its text must
    stay exactly as it was read. Trimming must leave `min_length` characters, or the text would lose its attack. It has
    an `id` only if it comes from an earlier release.
    """

    text: str
    label: int
    source: str
    link: str
    question: str = ""
    domain: str = ""
    language: str = ""
    generator: str = ""
    attack: str = ""
    anchor: str = ""
    group: str = ""
    split: str = ""
    file: str = ""
    source_id: str = ""
    source_split: str = ""
    is_raw: bool = False
    min_length: int = 0
    id: str = ""


class Loss(NamedTuple):
    """A way in which texts were lost: those of one class of one source, for one reason."""

    source: str
    label: int
    reason: str


class Change(NamedTuple):
    """What one cleaning rule did to one row's text."""

    row: Row
    before: str
    after: str


class CorpusSummary(TypedDict):
    """What a source's card in the manifest records of its corpus."""

    revisions: dict[str, str]
    generation: Json | None
    kept: int
    dropped: dict[str, int]


@dataclass
class Corpus:
    """Rows, with a count of those dropped on the way. `revisions` says exactly what they were read or made from.

    `cleaned` counts the texts of each label that went through cleaning, and `changed` those that each rule changed.
    `spared` names, for each attack, the rules that were left out because they would have erased it.
    """

    rows: list[Row]
    revisions: dict[str, str] = field(default_factory=dict)
    losses: Counter[Loss] = field(default_factory=Counter)
    generation: Json | None = None
    cleaned: Counter[int] = field(default_factory=Counter)
    changed: Counter[tuple[str, int]] = field(default_factory=Counter)
    changes: dict[tuple[str, int], list[Change]] = field(default_factory=dict)
    spared: dict[str, list[str]] = field(default_factory=dict)

    @property
    def dropped(self) -> Counter[str]:
        """The number of texts lost for each reason."""
        counts: Counter[str] = Counter()
        for loss, count in self.losses.items():
            counts[loss.reason] += count
        return counts

    def count_drop(self, row: Row, reason: str) -> None:
        """Count a row that the caller leaves out."""
        self.losses[Loss(row.source, row.label, reason)] += 1

    def count_change(self, row: Row, rule: str, before: str, after: str) -> None:
        """Count a text that a cleaning rule changed, and keep a few as samples, whatever the order of the files."""
        self.changed[rule, row.label] += 1
        samples = self.changes.setdefault((rule, row.label), [])
        # Anchors are hashes, so the first in their order are a random sample.
        insort(samples, Change(row, before, after), key=lambda change: (change.row.anchor[1:], change.before))
        del samples[MAX_CHANGES_KEPT:]

    def keep(self, rows: list[Row], reason: str) -> None:
        """Keep only `rows`, and count the rest under `reason`."""
        lost = Counter((row.source, row.label) for row in self.rows) - Counter((row.source, row.label) for row in rows)
        for (source, label), count in lost.items():
            self.losses[Loss(source, label, reason)] += count
        self.rows = rows

    def summary(self) -> CorpusSummary:
        dropped = dict(sorted(self.dropped.items()))
        return {"revisions": self.revisions, "generation": self.generation, "kept": len(self.rows), "dropped": dropped}


def by_class(counts: Counter[int]) -> dict[ClassName, int]:
    """Key counts by the names of the classes, in place of their labels."""
    return {name: counts[label] for label, name in enumerate(CLASSES)}


def is_attacked(row: Row) -> bool:
    return row.attack.lower() not in ("", NO_ATTACK)


def with_both_classes(rows: list[Row], key: Callable[[Row], str], ignored_attack: str | None = None) -> list[Row]:
    """Keep the rows whose key has a human row and a machine row that is not of `ignored_attack`."""
    humans = {key(row) for row in rows if row.label == HUMAN}
    both = humans & {key(row) for row in rows if row.label == MACHINE and row.attack != ignored_attack}
    return [row for row in rows if key(row) in both]
