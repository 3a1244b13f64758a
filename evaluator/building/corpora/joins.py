"""Linking the rows of several files by their position, as when each writer's texts are a list in the same order."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePath

from evaluator.building.corpora.mapping import SourceFile
from evaluator.building.rows import HUMAN
from evaluator.errors import InputError

# Something that a file's name says of it.
Trait = Callable[[SourceFile], str]

STATED_TRAITS: tuple[Trait, ...] = (
    lambda file: file.settings.domain,
    lambda file: file.settings.language,
    lambda file: file.settings.split or "",
)
# Tried in turn where those do not tell the lists apart.
OTHER_TRAITS: tuple[Trait, ...] = (
    lambda file: "",
    lambda file: "/".join(file.wildcards),
    lambda file: file.wildcards[0] if file.wildcards else "",
    lambda file: str(PurePath(file.name).parent),
)


def link_by_position(files: Sequence[SourceFile]) -> None:
    """Link the rows that have the same place in the files of a join.

    A join may hold several unrelated lists, such as one for each domain. A row is linked within its own list only.
    """
    joins = defaultdict(list)
    for file in files:
        if file.by_position:
            joins[str(file.settings.join)].append(file)
    for join, members in joins.items():
        traits = _traits_of_lists(join, members)
        for file in members:
            prefix = "/".join([join, *filter(None, (trait(file) for trait in traits))])
            for position, row in file.by_position:
                row.link = f"{prefix}/{position}"


def _traits_of_lists(join: str, files: list[SourceFile]) -> list[Trait]:
    """Find what says which list each file belongs to. The files of human texts show which lists there are."""
    originals = [file for file in files if any(row.label == HUMAN for row in file.rows)]
    originals = originals or [file for file in files if file.source == files[0].source]
    stated = [trait for trait in STATED_TRAITS if _sets_apart(trait, originals, files)]
    for other in OTHER_TRAITS:
        traits = [*stated, other]
        # Versions of one list, by other generators or under other attacks, are told apart by those.
        versions = {
            (file.source, file.settings.generator, file.settings.attack, *(trait(file) for trait in traits))
            for file in originals
        }
        if len(versions) == len(originals) and set(map(other, files)) <= set(map(other, originals)):
            return traits
    raise InputError(
        f"The join {join} has several lists, such as {originals[0].name} and {originals[-1].name}, and the names of "
        "its files do not say which go together. Put {domain} in each source's pattern, or give each list its own join."
    )


def _sets_apart(trait: Trait, originals: list[SourceFile], files: list[SourceFile]) -> bool:
    """Return whether the files of a join belong to different lists when they differ in this trait."""
    of_originals = set(map(trait, originals))
    by_source = defaultdict(set)
    for file in files:
        by_source[file.source].add(trait(file))
    is_varied = len(of_originals - {""}) > 1 or any(len(values) > 1 for values in by_source.values())
    if len(of_originals - {""}) > 1 and (unplaced := [file for file in files if not trait(file)]):
        raise InputError(
            f"Source {unplaced[0].source}: {unplaced[0].name} is joined by position, but does not say whether it goes "
            f"with {' or '.join(sorted(of_originals - {''})[:5])}. Say so in the source, or with a placeholder."
        )
    return is_varied and all(map(trait, files))
