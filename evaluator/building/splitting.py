"""Putting each row in a split: by its source's own, by what earlier releases did, by its suite, or by the key."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from evaluator.building import groups
from evaluator.building.context import BuildContext
from evaluator.building.recipe import Recipe
from evaluator.building.rows import HUMAN, Corpus, Row
from evaluator.building.suites import rows_of
from evaluator.release.crossing import history_of
from evaluator.release.folder import PUBLIC_SPLITS

# Of a source's own train split, if it has no dev split. The key divides public groups in the same proportion.
DEV_SHARE_OF_TRAIN = groups.DEV_SHARE / (groups.TRAIN_SHARE + groups.DEV_SHARE)


def assign_splits(recipe: Recipe, sources: Mapping[str, Corpus], context: BuildContext) -> dict[str, bool]:
    """Put each grouped row in a split, keeping texts on the side that earlier releases gave them.

    Returns whether each group is in the reserve, for those on which the key does not decide that.
    """
    rows = [row for corpus in sources.values() for row in corpus.rows]
    history = history_of([row.text for row in rows], context.earlier)

    def groups_of(chosen: np.ndarray) -> set[str]:
        return {rows[index].group for index in np.flatnonzero(chosen)}

    once_public = {group for release in context.earlier for group in release.group_hashes(*PUBLIC_SPLITS)}
    # A group with copies on both sides stays where its key puts it, and loses those that are on the other.
    was_public = groups_of(history.public)
    was_hidden = groups_of(history.hidden)
    public = (was_public - was_hidden) | {row.group for row in rows if row.anchor in once_public}
    kept_whole = _wholly_hidden(recipe, sources)
    hidden = {row.group for row, _ in kept_whole} - public
    groups.set_splits(rows, context.key, public, hidden | (was_hidden - was_public - public))
    _keep_own_splits(rows, context.key, was_hidden - was_public)
    # A published test set, and a suite that is no part of the ranking, give up nothing to the reserve.
    spared = {row.group for row, is_ranked in kept_whole if row.is_raw or not is_ranked}
    spared |= {row.group for row in rows if row.source_split}
    in_reserve = dict.fromkeys(groups_of(history.reserved), True)
    return in_reserve | dict.fromkeys(groups_of(history.passed_over) | spared, False)


def _wholly_hidden(recipe: Recipe, sources: Mapping[str, Corpus]) -> list[tuple[Row, bool]]:
    """List the rows that suites without public splits need hidden, each with whether its suite is ranked.

    A source that another suite splits is left as it is, or that suite would be left with nothing public.
    """
    open_suites = [suite for suite in recipe.suites if not recipe.is_hidden(suite)]
    split_elsewhere = {recipe.origin(name) for suite in open_suites for name in suite.sources + suite.human_sources}
    shared = {name for name in sources if recipe.origin(name) in split_elsewhere}
    return [
        (row, suite.ranked)
        for suite in recipe.suites
        if recipe.is_hidden(suite)
        for row in rows_of(suite, sources)
        if row.source not in shared and (row.label == HUMAN or not suite.human_only)
    ]


def _keep_own_splits(rows: Sequence[Row], key: bytes, was_hidden: Collection[str]) -> None:
    """Give rows the split that their source gave them. The rest of a group goes with them, to the public side first."""
    has_dev = any(row.source_split == "dev" for row in rows)
    own = defaultdict[str, set[str]](set)
    for row in rows:
        if row.source_split:
            is_drawn = not has_dev and groups.draw(key, "dev", row.group) < DEV_SHARE_OF_TRAIN
            row.split = "dev" if row.source_split == "train" and is_drawn else row.source_split
            own[row.group].add(row.split)
    for row in rows:
        if not row.source_split and row.group in own and row.group not in was_hidden:
            row.split = next(split for split in ("train", "dev", "test") if split in own[row.group])
