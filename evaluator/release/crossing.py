"""Keeping a text on one side, public or hidden, in every release.

Group hashes are not enough for this: they change when a column is renamed or a question is reworded.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from evaluator.release.copies import components, copy_pairs, share_excerpts
from evaluator.release.folder import HIDDEN_SPLITS, PUBLIC_SPLITS, RESERVE, Release


class History(NamedTuple):
    """For each of some texts, where other releases have it or a near copy of it.

    `passed_over` means hidden but not reserved, in a release that keeps a reserve.
    """

    public: np.ndarray
    hidden: np.ndarray
    reserved: np.ndarray
    passed_over: np.ndarray

    def crosses(self, is_hidden: np.ndarray) -> np.ndarray:
        """Mark the texts that another release has on the other side from the one given."""
        return np.where(is_hidden, self.public, self.hidden)


class Overlap(NamedTuple):
    """A release's hidden texts that another has handed out: their `suites`, and how many are in each split."""

    suites: list[str]
    test_texts: int
    reserve_texts: int


def history_of(texts: Sequence[str], others: Sequence[Release]) -> History:
    """Find where the `others` have each text, a near copy of it or an excerpt of it."""
    places = defaultdict[str, set[str]](set)
    for other in others:
        for split in (*PUBLIC_SPLITS, *HIDDEN_SPLITS):
            split_texts = other.table(split, ["text"])["text"].unique().to_pylist()
            places["public" if split in PUBLIC_SPLITS else "hidden"].update(split_texts)
            if split in HIDDEN_SPLITS and other.keeps_reserve:
                places["reserved" if split == RESERVE else "passed_over"].update(split_texts)
    return History(*_copied_from(texts, [places[place] for place in History._fields]))


def were_handed_out(texts: Sequence[str], groups: Sequence[str], others: Sequence[Release]) -> np.ndarray:
    """Mark the texts that one of the `others` has handed out, or a near copy of, or another text of their group."""
    givers = [other for other in others if other.is_handed_out]
    handed_out = {text for giver in givers for text in giver.table("test", ["text"])["text"].unique().to_pylist()}
    their_groups = {group for giver in givers for group in giver.group_hashes("test")}
    (is_copy,) = _copied_from(texts, [handed_out])
    return is_copy | np.array([group in their_groups for group in groups], dtype=bool)


def overlap_with_handout(release: Release, giver: Release) -> Overlap:
    """Find the hidden texts of a release that are no longer secret once `giver` hands out its test texts."""
    hidden = release.split(*HIDDEN_SPLITS)
    is_given = were_handed_out(hidden.texts, hidden.groups, [replace(giver, is_handed_out=True)])
    is_reserved = hidden.columns["split"] == RESERVE
    return Overlap(
        suites=sorted(set(hidden.columns["suite"][is_given])),
        test_texts=_count_distinct(hidden.texts, is_given & ~is_reserved),
        reserve_texts=_count_distinct(hidden.texts, is_given & is_reserved),
    )


def _count_distinct(texts: Sequence[str], is_chosen: np.ndarray) -> int:
    return len({texts[row] for row in np.flatnonzero(is_chosen).tolist()})


def _copied_from(texts: Sequence[str], places: Sequence[set[str]]) -> list[np.ndarray]:
    """For each set of other texts, mark the `texts` that it has, or has a near copy or an excerpt of."""
    other_texts = sorted(set().union(*places))
    if not other_texts:
        return list(np.zeros((len(places), len(texts)), dtype=bool))
    families = components(copy_pairs([*texts, *other_texts]), len(texts) + len(other_texts))
    family_of = dict(zip(other_texts, families[len(texts) :].tolist(), strict=True))

    def copied_from(place: set[str]) -> np.ndarray:
        is_near = np.isin(families[: len(texts)], [family_of[text] for text in place])
        return is_near | share_excerpts(texts, place.difference(texts))

    return [copied_from(place) for place in places]


def crossings(release: Release, published: Sequence[Release], *, is_published: bool = False) -> list[str]:
    """Describe how a release would mix its hidden and public texts with those of others. Empty if it would not."""
    if not published:
        return []
    dataset = release.split(*PUBLIC_SPLITS, *HIDDEN_SPLITS)
    is_hidden = np.isin(dataset.columns["split"], HIDDEN_SPLITS)
    crossed = history_of(dataset.texts, published).crosses(is_hidden)
    groups = release.group_hashes(*HIDDEN_SPLITS)
    groups &= {group for other in published for group in other.group_hashes(*PUBLIC_SPLITS)}

    count = partial(_count_distinct, dataset.texts)

    problems = []
    if groups:
        problems.append(f"{len(groups):,} of its hidden groups were in a public split of another release.")
    if known := count(crossed & is_hidden):
        problems.append(f"{known:,} of its hidden texts, or near copies, were in a public split of another release.")
    if given := count(were_handed_out(dataset.texts, dataset.groups, published) & is_hidden):
        problems.append(f"{given:,} of its hidden texts, or near copies, were handed out by another release.")
    if not is_published and (revealed := count(crossed & ~is_hidden)):
        problems.append(f"{revealed:,} of its public texts, or near copies, are hidden in another release.")
    return problems
