"""A release's own rows, as its successor takes them over, and new rows set against them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from evaluator.building import groups
from evaluator.building.languages import identified_languages
from evaluator.building.recipe import Recipe
from evaluator.building.rows import HUMAN, Corpus, Row
from evaluator.release.copies import letters
from evaluator.release.folder import HIDDEN_SPLITS, PUBLIC_SPLITS, RESERVE, Release

# Texts of one group and writer that open with so many of the same characters are one text, cut to two lengths.
OPENING = 40


def rows_by_suite(release: Release, recipe: Recipe) -> dict[str, list[Row]]:
    """Read all of a release's rows, each with its id."""
    rows: dict[str, list[Row]] = {suite.name: [] for suite in release.suites}
    for split in (*PUBLIC_SPLITS, *HIDDEN_SPLITS):
        for record in release.table(split).to_pylist():
            suite, is_raw = record.pop("suite"), not recipe.sources[record["source"]].clean
            rows[suite].append(Row(**record, link=record["anchor"], is_raw=is_raw))
    return rows


def as_sources(recipe: Recipe, by_suite: dict[str, list[Row]]) -> dict[str, Corpus]:
    """Rebuild each source from what the suites hold of it, taking the longest cut of each text."""
    longest: dict[tuple[str, ...], Row] = {}
    for suite in (suite for suite in recipe.suites if suite.sources):
        for row in by_suite[suite.name]:
            attack = "" if row.attack == suite.reference else row.attack
            key = (row.source, row.anchor, str(row.label), row.generator, attack, row.text[:OPENING])
            if key not in longest or len(row.text) > len(longest[key].text):
                longest[key] = replace(row, id="", attack=attack, split=_side(row))
    sources = {name: Corpus([]) for name in recipe.sources}
    for row in longest.values():
        sources[row.source].rows.append(row)
    return sources


def join_groups(new: Sequence[Row], earlier: Sequence[Row]) -> None:
    """Put each new row in the earlier group that has its question or a copy of its text, or else in a new group.

    No earlier group is renamed or merged. A new row that ties two together joins a public one if it can, since a
    copy of public text must not be hidden.
    """
    stand_ins = [replace(row) for row in {(row.anchor, row.text): row for row in earlier}.values()]
    group_of_anchor = {row.anchor: row.group for row in earlier}
    is_hidden = {row.group: row.split in HIDDEN_SPLITS for row in earlier}
    groups.set_groups([*new, *stand_ins])
    choices = defaultdict(set)
    for row in stand_ins:
        group = group_of_anchor[row.anchor]
        choices[row.group].add((is_hidden[group], group))
    chosen = {merged: min(options)[1] for merged, options in choices.items()}
    for row in new:
        row.group = group_of_anchor.get(row.anchor) or chosen.get(row.group, row.group)


def keep_sides(corpora: Iterable[Corpus], earlier: Sequence[Row]) -> None:
    """Give new rows the split of their earlier group. One whose source puts it on the other side is dropped."""
    splits = {row.group: _side(row) for row in sorted(earlier, key=lambda row: row.split in PUBLIC_SPLITS)}
    for corpus in corpora:
        agreeing = [
            row
            for row in corpus.rows
            if not row.source_split or (splits.get(row.group, row.split) == "test") == (row.split == "test")
        ]
        corpus.keep(agreeing, "on the other side in an earlier release")
        for row in corpus.rows:
            row.split = splits.get(row.group, row.split)


def inherit_facets(new: Sequence[Row], earlier: Sequence[Row]) -> None:
    """Give a suite's new rows that lack a domain or language that of their group.

    A row in a new group gets the value that the rest of its source got, or the suite has, if there is only one.
    """
    of_group = {row.group: row for row in earlier}
    for facet in ("domain", "language"):
        lacking = [row for row in new if not getattr(row, facet)]
        in_suite = {getattr(row, facet) for row in earlier}
        by_source = defaultdict(set)
        for row in (row for row in lacking if row.group in of_group):
            setattr(row, facet, getattr(of_group[row.group], facet))
            by_source[row.source].add(getattr(row, facet))
        for row in (row for row in lacking if row.group not in of_group):
            if len(values := by_source[row.source] or in_suite) == 1:
                setattr(row, facet, next(iter(values)))


def keep_language_unstated(new: Sequence[Row], earlier: Sequence[Row]) -> None:
    """Where a suite's earlier rows state no language, let new ones in the same language state none either.

    Texts are set against the other class within a language, so they would otherwise find no counterpart.
    """
    if earlier and not any(row.language for row in earlier) and any(row.language for row in new):
        unstated = identified_languages(earlier)
        for row in (row for row in new if row.language in unstated):
            row.language = ""


def drop_known(corpus: Corpus, earlier: Sequence[Row]) -> None:
    """Drop the new rows whose text a suite has already, perhaps cut shorter.

    A generator's file often repeats the human texts beside its own. The few of those that the suite left out stay out,
    or every earlier figure that is set against its human texts would move.
    """
    forms = defaultdict(list)
    for row in earlier:
        forms[row.group, row.attack].append((letters(row.text), row.label, row.generator))

    def is_known(row: Row) -> bool:
        # Other writers' texts may share an opening, as continuations do, so those count only if they are equal.
        form = letters(row.text)
        return any(
            form == other
            or (writer == [row.label, row.generator] and (form.startswith(other) or other.startswith(form)))
            for other, *writer in forms.get((row.group, row.attack), [])
        )

    judged = [(row, is_known(row)) for row in corpus.rows]
    humans = Counter((row.source, row.domain, is_old) for row, is_old in judged if row.label == HUMAN)

    def is_repeated_side(row: Row) -> bool:
        return row.label == HUMAN and humans[row.source, row.domain, True] > humans[row.source, row.domain, False]

    fresh = [row for row, is_old in judged if not (is_old or is_repeated_side(row))]
    corpus.keep(fresh, "already in the release")


def _side(row: Row) -> str:
    """Return the split that a row had before the reserve was set aside."""
    return "test" if row.split == RESERVE else row.split
