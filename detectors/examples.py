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
    """Return the row indices with the classes alternating, so that any prefix holds both for as long as both last.

    >>> taking_turns([1, 1, 1, 0])
    [3, 0, 1, 2]
    """
    sides = ([row for row, label in enumerate(labels) if label == side] for side in (0, 1))
    return [row for row in chain.from_iterable(zip_longest(*sides)) if row is not None]


class Labelled(NamedTuple):
    """Texts with their labels (1 is machine) and their groups, as parallel lists."""

    texts: list[str]
    labels: list[int]
    groups: list[str]

    def take(self, rows: list[int]) -> "Labelled":
        return Labelled(
            texts=[self.texts[row] for row in rows],
            labels=[self.labels[row] for row in rows],
            groups=[self.groups[row] for row in rows],
        )

    def balanced_sample(self, per_class: int, seed: int) -> "Labelled":
        """Return up to `per_class` texts of each class, in random order."""
        order = random.Random(seed).sample(range(len(self.texts)), len(self.texts))
        chosen: set[int] = set()
        for label in (0, 1):
            chosen.update([row for row in order if self.labels[row] == label][:per_class])
        return self.take([row for row in order if row in chosen])


class Examples(NamedTuple):
    """What a trainer gets: a train split and, if the data has one, a dev split."""

    train: Labelled
    dev: Labelled | None = None

    def with_validation(self, seed: int) -> tuple[Labelled, Labelled]:
        """Return the texts to train on and those to validate on.

        Without a dev split, whole groups are held out until they hold a tenth of each class.
        """
        if self.dev is not None:
            return self.train, self.dev
        labels = self.train.labels
        rows_by_group = defaultdict(list)
        for row, group in enumerate(self.train.groups):
            rows_by_group[group].append(row)
        still_needed = [VALIDATION_SHARE * labels.count(label) for label in (0, 1)]
        train_rows: list[int] = []
        validation_rows: list[int] = []
        for rows in random.Random(seed).sample(list(rows_by_group.values()), len(rows_by_group)):
            if any(still_needed[labels[row]] > 0 for row in rows):
                validation_rows += rows
                for row in rows:
                    still_needed[labels[row]] -= 1
            else:
                train_rows += rows
        if len({labels[row] for row in train_rows}) < 2:
            raise UnfitDataError("There are too few groups to hold some out for validation and train on the rest.")
        return self.train.take(sorted(train_rows)), self.train.take(sorted(validation_rows))
