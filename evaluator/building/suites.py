"""A suite's rows, from its sources' cleaned and split ones."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from evaluator.building.groups import hmac_digest
from evaluator.building.matching import match_lengths
from evaluator.building.recipe import Suite
from evaluator.building.rows import HUMAN, MACHINE, Corpus, Row, with_both_classes
from evaluator.data.facets import NO_ATTACK
from evaluator.release.copies import leaked, letters, share_excerpts
from evaluator.release.crossing import history_of
from evaluator.release.folder import Release


def rows_of(suite: Suite, sources: dict[str, Corpus]) -> list[Row]:
    """Return the rows that a suite's sources offer it."""
    rows = [row for name in suite.sources for row in sources[name].rows]
    return rows + [row for name in suite.human_sources for row in sources[name].rows if row.label == HUMAN]


def assemble(suite: Suite, sources: dict[str, Corpus], held_out: Collection[str], key: bytes) -> Corpus:
    """Select a suite's rows from its sources, drop repeats, and match the classes' lengths."""

    def secret_order(row: Row) -> bytes:
        """Sort by a keyed hash, so that later ties break at random, whatever the order of the files."""
        return hmac_digest(
            key, "order", f"{row.anchor}\n{row.source}\n{row.domain}\n{row.generator}\n{row.attack}\n{row.text}"
        )

    corpus = Corpus(sorted(rows_of(suite, sources), key=secret_order))
    corpus.rows = [_with_attack_in(suite, row) for row in corpus.rows]
    if suite.human_only:
        corpus.keep([row for row in corpus.rows if row.label == HUMAN], "not human")
    if suite.paired:
        paired = with_both_classes(corpus.rows, lambda row: row.group, ignored_attack=suite.reference or None)
        corpus.keep(paired, "no counterpart")
    corpus.keep(
        [row for row in corpus.rows if row.split == "test" or row.generator not in held_out], "generator held out"
    )
    _drop_repeats(corpus)
    if not suite.human_only:
        corpus.keep(match_lengths(corpus.rows), "no match in length")
        _drop_repeats(corpus)  # trimming can leave two texts the same
    return corpus


def _with_attack_in(suite: Suite, row: Row) -> Row:
    """Give a row the attack that it has in this suite. Only one class has attacks: machine, if the suite has it."""
    if row.label != (HUMAN if suite.human_only else MACHINE):
        return replace(row, attack="")
    is_unattacked = row.attack.lower() in ("", NO_ATTACK)
    return replace(row, attack=suite.reference if suite.reference and is_unattacked else row.attack)


def drop_leaks(suites: list[Corpus], earlier: Sequence[Release]) -> None:
    """Drop hidden texts that copy a public one, and texts that an earlier release has on the other side.

    Groups merge copies of whole texts, but trimming makes new ones.
    """
    rows = [row for suite in suites for row in suite.rows]
    texts = [row.text for row in rows]
    is_hidden = np.array([row.split == "test" for row in rows], dtype=bool)
    excerpts = share_excerpts(texts, {row.text for row in rows if row.split != "test"}) & is_hidden
    leaks_by_reason = {
        "copy of a public text": np.union1d(leaked(texts, is_hidden), np.flatnonzero(excerpts)),
        "on the other side in an earlier release": np.flatnonzero(history_of(texts, earlier).crosses(is_hidden)),
    }
    for reason, indices in leaks_by_reason.items():
        dropped = {(rows[index].text, rows[index].split) for index in indices}
        for suite in suites:
            suite.keep([row for row in suite.rows if (row.text, row.split) not in dropped], reason)


def _drop_repeats(corpus: Corpus) -> None:
    """Keep the first of texts with the same letters and attack, and none if the letters occur under both labels.

    An attack on case or spacing leaves the letters as they were, so its texts are no repeats of their originals.
    """
    firsts: dict[tuple[int, int, str], Row] = {}
    for row in corpus.rows:
        firsts.setdefault((hash(letters(row.text)), row.label, row.attack), row)
    corpus.keep(list(firsts.values()), "repeated")
    forms = {(form, label) for form, label, _ in firsts}
    corpus.keep([row for (form, label, _), row in firsts.items() if (form, 1 - label) not in forms], "in both classes")
