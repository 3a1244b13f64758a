"""The labelled texts that a detector is trained on."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from detectors.protocol import UnfitDataError

VALIDATION_SHARE = 0.1

# Training is a generator of the share done, so that whoever runs it can show progress or stop.
Training = Iterator[float]


def taking_turns(labels: Sequence[int]) -> list[int]:
    """An order of rows in which any prefix holds both classes, while both last.

    >>> taking_turns([1, 1, 1, 0])
    [3, 0, 1, 2]
    """
    sides = ([row for row, label in enumerate(labels) if label == side] for side in (0, 1))
    return [row for row in chain.from_iterable(zip_longest(*sides)) if row is not None]


class Labelled(NamedTuple):
    texts: list[str]
    labels: list[int]
    groups: list[str]

    def take(self, rows: list[int]) -> "Labelled":
        return Labelled([self.texts[r] for r in rows], [self.labels[r] for r in rows], [self.groups[r] for r in rows])

    def balanced_sample(self, per_class: int, seed: int) -> "Labelled":
        """Up to `per_class` texts of each class, in random order."""
        order = random.Random(seed).sample(range(len(self.texts)), len(self.texts))
        chosen = {row for label in (0, 1) for row in [r for r in order if self.labels[r] == label][:per_class]}
        return self.take([row for row in order if row in chosen])


class Examples(NamedTuple):
    train: Labelled
    dev: Labelled | None = None

    def with_validation(self, seed: int) -> tuple[Labelled, Labelled]:
        """Without a dev split, whole groups are held out until they hold a tenth of each class."""
        if self.dev is not None:
            return self.train, self.dev
        labels, rows_of = self.train.labels, defaultdict(list)
        for row, group in enumerate(self.train.groups):
            rows_of[group].append(row)
        wanted = [VALIDATION_SHARE * labels.count(label) for label in (0, 1)]
        kept: list[int] = []
        held: list[int] = []
        for rows in random.Random(seed).sample(list(rows_of.values()), len(rows_of)):
            if any(wanted[labels[row]] > 0 for row in rows):
                held += rows
                for row in rows:
                    wanted[labels[row]] -= 1
            else:
                kept += rows
        if len({labels[row] for row in kept}) < 2:
            raise UnfitDataError("There are too few groups to hold some out for validation and train on the rest.")
        return self.train.take(sorted(kept)), self.train.take(sorted(held))
