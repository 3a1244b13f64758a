"""Cleaning a source's rows, with a count of what each rule changed and of the texts that were unusable."""

from evaluator.building import cleaning
from evaluator.building.rows import Corpus


def clean_corpus(corpus: Corpus) -> None:
    """Clean every text in place, and drop those that are unusable. A raw text is dropped only if it is blank."""
    kept = []
    for row in corpus.rows:
        if row.is_raw:
            text = row.text
            defect = None if text.strip() else "empty"
        else:
            corpus.cleaned[row.label] += 1
            text = cleaning.clean(row.text)
            defect = cleaning.defect(row.text, text)
            if text != row.text:
                corpus.count_change(row, "cleaning", row.text, text)
        if defect:
            corpus.count_drop(row, defect)
        else:
            row.text = text
            kept.append(row)
    corpus.rows = kept
