"""The fixed list of slices that a release reports: a suite, and at most one facet of it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from evaluator.releases.folder import Split

FACETS = ("domain", "generator", "attack")
# Figures on fewer groups than this say too much about single hidden texts, and too little about a detector.
FEWEST_GROUPS = 50
# In each class of a ranked suite, for it to be cut by length at all.
FEWEST_GROUPS_FOR_LENGTHS = 300
# Length is a facet too. It follows from the texts, so a manifest does not list its slices. Each bin's fewest words:
LENGTHS = {"under 50 words": 0, "50 to 99 words": 50, "100 to 199 words": 100, "200 words or more": 200}
# The domain whose human texts are reported as those of non-native writers.
NON_NATIVE = "non-native"


class Slice(NamedTuple):
    suite: str
    facet: str = ""
    value: str = ""

    @property
    def key(self) -> str:
        return f"{self.suite}/{self.facet}/{self.value}" if self.facet else self.suite


def rows_of(part: Slice, split: "Split", reference: str) -> np.ndarray:
    """A generator or attack is set against the suite's human texts. The `reference` counts in its own slice only."""
    rows, human = split.columns["suite"] == part.suite, split.labels == 0
    if reference and part.facet != "attack":
        rows &= split.columns["attack"] != reference
    if part.facet:
        rows &= (split.columns[part.facet] == part.value) | (human & (part.facet in ("generator", "attack")))
    return np.flatnonzero(rows)


def group_counts(split: "Split", rows: np.ndarray) -> list[int]:
    """The number of groups with human text in these rows, and with machine text."""
    return [len({split.groups[row] for row in rows[split.labels[rows] == label]}) for label in (0, 1)]


def facet_slices(suite: str, split: "Split", reference: str) -> Iterator[Slice]:
    """The slices of a suite that are large enough to show, in each facet that varies."""
    whole = split.columns["suite"] == suite
    for facet in FACETS:
        sizes = Counter(split.columns[facet][whole if facet == "domain" else whole & (split.labels == 1)].tolist())
        values = [value for value, size in sizes.items() if value and size >= FEWEST_GROUPS and len(sizes) > 1]
        for value in sorted(values, key=lambda value: (value != reference, _natural(value))):
            if is_large_enough(part := Slice(suite, facet, value), split, reference):
                yield part


def is_large_enough(part: Slice, split: "Split", reference: str) -> bool:
    counts = group_counts(split, rows_of(part, split, reference))
    return all(
        counts[label] >= FEWEST_GROUPS for label in np.unique(split.labels[split.columns["suite"] == part.suite])
    )


def length_bins(texts: list[str]) -> np.ndarray:
    words = [len(text.split(maxsplit=max(LENGTHS.values()))) for text in texts]
    return np.array(list(LENGTHS), dtype=object)[np.searchsorted(list(LENGTHS.values()), words, "right") - 1]


def _natural(value: str) -> list[str]:
    return [piece.zfill(12) if piece.isdecimal() else piece.lower() for piece in re.split(r"(\d+)", value)]
