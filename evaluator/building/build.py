"""From a recipe to a release. The same recipe, sources and key give the same files."""

from collections import Counter
from pathlib import Path

import numpy as np

from evaluator.building import groups, reserve, suites, writing
from evaluator.building.attacks.suites import derive
from evaluator.building.context import BuildContext
from evaluator.building.gathering import gather
from evaluator.building.preparation import clean_sources
from evaluator.building.recipe import Recipe, Suite
from evaluator.building.rows import CLASSES, Corpus
from evaluator.destination import check_destination
from evaluator.errors import InputError
from evaluator.release.crossing import history_of
from evaluator.release.folder import PUBLIC_SPLITS, SPLITS, Release


def build_release(recipe: Recipe, out: Path, context: BuildContext) -> Release:
    """Build the release that a recipe describes in the folder `out`, which must be new or empty."""
    if not recipe.suites or not (any(suite.ranked for suite in recipe.suites) or recipe.is_human_only):
        raise InputError("The recipe needs at least one ranked suite, unless every suite is human_only.")
    check_destination(out)
    sources = gather(recipe, (name for suite in recipe.suites for name in suite.sources + suite.human_sources), context)
    context.on_stage("Cleaning")
    clean_sources(sources.values())
    context.on_stage("Grouping")
    in_reserve = _assign_splits(recipe, sources, context)
    context.on_stage("Matching lengths")
    built = {
        suite.name: suites.assemble(suite, sources, recipe.held_out, context.key)
        for suite in recipe.suites
        if suite.sources
    }
    suites.drop_leaks(list(built.values()), context.earlier)
    assembled = [(suite, built[suite.name]) for suite in recipe.suites if suite.sources]
    reserve.choose_reserve(assembled, context.key, in_reserve)
    for suite in recipe.suites:
        if suite.of:
            built[suite.name] = derive(suite, built[suite.of].rows, recipe, context)
        _require_both_classes(recipe, suite, built[suite.name])
    context.on_stage("Writing and auditing")
    return writing.write_release(out, recipe, sources, built, context.key)


def _assign_splits(recipe: Recipe, sources: dict[str, Corpus], context: BuildContext) -> dict[str, bool]:
    """Put each row in a group and a split, keeping texts on the side that earlier releases gave them.

    Returns whether each group is in the reserve, for those on which an earlier release has decided.
    """
    rows = [row for corpus in sources.values() for row in corpus.rows]
    generators = {row.generator for row in rows} - {""}
    if unknown := [name for name in recipe.held_out if name not in generators]:
        raise InputError(
            f"held_out names {unknown[0]}, which wrote no text. The generators are: {', '.join(sorted(generators))}."
        )
    groups.set_groups(rows)
    history = history_of([row.text for row in rows], context.earlier)

    def groups_of(chosen: np.ndarray) -> set[str]:
        return {rows[index].group for index in np.flatnonzero(chosen)}

    once_public = {group for release in context.earlier for group in release.group_hashes(*PUBLIC_SPLITS)}
    # A group with copies on both sides stays where its key puts it, and loses those that are on the other.
    was_public = groups_of(history.public)
    was_hidden = groups_of(history.hidden)
    public = (was_public - was_hidden) | {row.group for row in rows if row.anchor in once_public}
    hidden = {
        row.group
        for suite in recipe.suites
        if suite.human_only or suite.hidden or recipe.test_only
        for row in suites.rows_of(suite, sources)
        if not (suite.human_only and row.label)
    }
    groups.set_splits(rows, context.key, public, hidden | (was_hidden - was_public - public))
    return dict.fromkeys(groups_of(history.reserved), True) | dict.fromkeys(groups_of(history.passed_over), False)


def _require_both_classes(recipe: Recipe, suite: Suite, corpus: Corpus) -> None:
    """Raise an `InputError` if a split that the suite needs lacks a class that it needs."""
    counts = Counter((row.split, CLASSES[row.label]) for row in corpus.rows)
    for split in SPLITS if suite.ranked and not (suite.hidden or recipe.test_only) else ["test"]:
        for class_name in CLASSES[:1] if suite.human_only else CLASSES:
            if not counts[split, class_name]:
                dropped = ", ".join(f"{count:,} {reason}" for reason, count in (+corpus.dropped).items()) or "none"
                raise InputError(
                    f"Suite {suite.name} has no {class_name} text in its {split} split. "
                    "It needs enough of both classes, of similar lengths and in the same domains. "
                    f"Kept: {len(corpus.rows):,}. Dropped: {dropped}."
                )
