"""Cleaning the sources' rows, with a count of what each rule changed and of the texts that were unusable."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from evaluator.building import cleaning
from evaluator.building.attacks import keeping
from evaluator.building.rows import Corpus, Row, is_attacked


def clean_sources(corpora: Collection[Corpus], earlier: Sequence[Row] = ()) -> None:
    """Clean every text in place, and drop those that are unusable. Attacked texts keep their attacks.

    `earlier` are rows that the release already has, among which may be the originals of the attacked ones.
    """
    unattacked = keeping.Unattacked([row for corpus in corpora for row in corpus.rows], earlier)
    edited: list[tuple[Row, str]] = []
    for corpus in corpora:
        for attack, rows in _by_attack(corpus).items():
            if spared := keeping.rules_to_spare(rows, unattacked):
                corpus.spared[attack] = spared
                edited += [(row, row.text) for row in rows]
            elif keeping.are_edits(rows, unattacked):
                edited += [(row, original) for row in rows if (original := unattacked.original(row))]
    for corpus in corpora:
        _clean(corpus)
    for row, without_attack in edited:
        row.min_length = keeping.length_with_attack(row.text, cleaning.clean(without_attack, row.language))


def _by_attack(corpus: Corpus) -> dict[str, list[Row]]:
    """Collect the attacked rows that are to be cleaned."""
    rows = defaultdict(list)
    for row in corpus.rows:
        if is_attacked(row) and not row.is_raw:
            rows[row.attack].append(row)
    return rows


def _clean(corpus: Corpus) -> None:
    """Clean one source. A raw text is dropped only if it is blank."""
    kept = []
    for row in corpus.rows:
        text = row.text
        if row.is_raw:
            defect = None if text.strip() else "empty"
        else:
            corpus.cleaned[row.label] += 1
            for step in cleaning.steps(row.text, row.language, corpus.spared.get(row.attack, ())):
                corpus.count_change(row, step.rule, step.before, step.after)
                text = step.after
            defect = cleaning.defect(row.text, text)
        if defect:
            corpus.count_drop(row, defect)
        else:
            row.text = text
            kept.append(row)
    corpus.rows = kept
