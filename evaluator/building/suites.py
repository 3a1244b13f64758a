"""A suite's rows, from its sources' cleaned and split ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evaluator.building.groups import hmac_digest
from evaluator.building.matching import match_lengths
from evaluator.building.recipe import Recipe, Suite
from evaluator.building.rows import HUMAN, MACHINE, Corpus, Row, with_both_classes
from evaluator.data.facets import NO_ATTACK
from evaluator.release.copies import leaked, letters, share_excerpts
from evaluator.release.crossing import history_of, were_handed_out
from evaluator.release.folder import PUBLIC_SPLITS, Release


def rows_of(suite: Suite, sources: Mapping[str, Corpus]) -> list[Row]:
    """Return the rows that a suite's sources offer it, of those sources that are given."""
    rows = [row for name in suite.sources if name in sources for row in sources[name].rows]
    human_sources = [name for name in suite.human_sources if name in sources and name not in suite.sources]
    return rows + [row for name in human_sources for row in sources[name].rows if row.label == HUMAN]


def assemble(suite: Suite, recipe: Recipe, sources: Mapping[str, Corpus], key: bytes) -> Corpus:
    """Select a suite's rows from its sources, drop repeats, and match the classes' lengths."""
    corpus = select(suite, recipe, sources, key)
    if not suite.human_only:
        keep_matched(corpus, _match_both_classes)
    return corpus


def select(
    suite: Suite, recipe: Recipe, sources: Mapping[str, Corpus], key: bytes, earlier: Sequence[Row] = ()
) -> Corpus:
    """Select the rows that belong in a suite, without repeats. `earlier` are any that it holds already."""

    def secret_order(row: Row) -> bytes:
        """Sort by a keyed hash, so that later ties break at random, whatever the order of the files."""
        return hmac_digest(
            key, "order", f"{row.anchor}\n{row.source}\n{row.domain}\n{row.generator}\n{row.attack}\n{row.text}"
        )

    corpus = Corpus([_with_attack_in(suite, row) for row in sorted(rows_of(suite, sources), key=secret_order)])
    if suite.human_only:
        corpus.keep([row for row in corpus.rows if row.label == HUMAN], "not human")
    if recipe.is_hidden(suite):
        corpus.keep([row for row in corpus.rows if row.split == "test"], "public, in a suite that is all hidden")
    if suite.paired:
        paired = _paired_groups(suite, [*earlier, *corpus.rows])
        corpus.keep([row for row in corpus.rows if row.group in paired], "no counterpart")
    held_out = set(recipe.held_out)
    corpus.keep(
        [row for row in corpus.rows if row.split == "test" or row.generator not in held_out], "generator held out"
    )
    _drop_repeats(corpus)
    return corpus


def keep_matched(corpus: Corpus, match: Callable[[Corpus], None]) -> None:
    """Match lengths with `match`, except in the domains that have raw texts, which are neither cut nor thinned."""
    raw_domains = {(row.language, row.domain) for row in corpus.rows if row.is_raw}
    untouched = [row for row in corpus.rows if (row.language, row.domain) in raw_domains]
    corpus.rows = [row for row in corpus.rows if (row.language, row.domain) not in raw_domains]
    match(corpus)
    corpus.rows += untouched
    _drop_repeats(corpus)  # trimming can leave two texts the same


def _match_both_classes(corpus: Corpus) -> None:
    comparable = with_both_classes(corpus.rows, lambda row: f"{row.language}\n{row.domain}")
    corpus.keep(comparable, "other class missing from its domain or language")
    corpus.keep(match_lengths(corpus.rows), "no match in length")


def _paired_groups(suite: Suite, rows: list[Row]) -> set[str]:
    """Return the groups that have a human text and a counterpart: a machine text or, failing those, an edited one."""
    if not suite.human_only:
        return {row.group for row in with_both_classes(rows, lambda row: row.group, suite.reference or None)}
    originals = {row.group for row in rows if row.attack == suite.reference}
    return originals & {row.group for row in rows if row.attack != suite.reference}


def _with_attack_in(suite: Suite, row: Row) -> Row:
    """Give a row the attack that it has in this suite. Only one class has attacks: machine, if the suite has it."""
    if row.label != (HUMAN if suite.human_only else MACHINE):
        return replace(row, attack="")
    is_unattacked = row.attack.lower() in ("", NO_ATTACK)
    return replace(row, attack=suite.reference if suite.reference and is_unattacked else row.attack)


def drop_leaks(suites: list[Corpus], earlier: Sequence[Release]) -> None:
    """Drop hidden texts that copy a public one or share its group, and those on the other side in an earlier release.

    Groups merge copies of whole texts, but trimming makes new ones, and a source's own split can divide a group. A raw
    source's own test split is kept whole all the same, and the audit reports what it shares.
    """
    rows = [row for suite in suites for row in suite.rows]
    texts = [row.text for row in rows]
    is_hidden = np.array([row.split == "test" for row in rows], dtype=bool)
    may_drop = is_hidden & np.array([not (row.is_raw and row.source_split) for row in rows], dtype=bool)
    is_copy = share_excerpts(texts, {row.text for row in rows if row.split != "test"})
    is_copy[leaked(texts, is_hidden)] = True
    public = {row.group for row in rows if row.split != "test"}
    once_public = {group for release in earlier for group in release.group_hashes(*PUBLIC_SPLITS)}
    was_public = np.array([row.group in once_public or row.anchor in once_public for row in rows], dtype=bool)
    is_crossed = history_of(texts, earlier).crosses(is_hidden) | (is_hidden & was_public)
    leaks_by_reason = {
        "copy of a public text": may_drop & is_copy,
        "its group is public too": may_drop & np.array([row.group in public for row in rows], dtype=bool),
        "on the other side in an earlier release": is_crossed,
        "handed out by an earlier release": is_hidden & were_handed_out(texts, [row.group for row in rows], earlier),
    }
    for reason, is_leak in leaks_by_reason.items():
        dropped = {id(rows[index]) for index in np.flatnonzero(is_leak)}
        for suite in suites:
            suite.keep([row for row in suite.rows if id(row) not in dropped], reason)


def _drop_repeats(corpus: Corpus) -> None:
    """Keep the first of texts with the same letters and attack, and none if the letters occur under both labels.

    An attack on case or spacing leaves the letters as they were, so its texts are no repeats of their originals. Raw
    texts are all kept, as their authors counted them.
    """
    raw = [row for row in corpus.rows if row.is_raw]
    firsts: dict[tuple[int, int, str], Row] = {}
    for row in corpus.rows:
        if not row.is_raw:
            firsts.setdefault((hash(letters(row.text)), row.label, row.attack), row)
    corpus.keep([*firsts.values(), *raw], "repeated")
    forms = {(form, label) for form, label, _ in firsts}
    unambiguous = [row for (form, label, _), row in firsts.items() if (form, 1 - label) not in forms]
    corpus.keep([*unambiguous, *raw], "in both classes")
