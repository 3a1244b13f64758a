"""Auditing a release for reversed labels and for shortcuts: length, formatting, and hidden texts that are public."""

import re
import zlib

import numpy as np

from evaluator.data.dataset import Dataset, Slice
from evaluator.data.labels import reversal_in_texts, said_to_be_human
from evaluator.metrics.bootstrap import Interval, measure
from evaluator.metrics.names import HIDDEN_DECIMALS
from evaluator.release import slices
from evaluator.release.copies import leaked
from evaluator.release.folder import HIDDEN_SPLITS, PUBLIC_SPLITS, RESERVE, SPLITS, Release
from evaluator.release.manifest import Audit, SuiteAudit

LIMITS = {"length": 0.55, "formatting": 0.60}
FOLDS = 5
LABEL_SAMPLE = 1000
# The length-only classifier tells apart lengths that differ by this factor, which is finer than they are matched.
LENGTH_RATIO = 1.07
# Upper ends, in words, of the published length histogram's bins. The last bin is open.
LENGTH_BINS = (14, 20, 28, 40, 56, 80, 112, 160, 224, 320, 448, 640)

# Marks of how a text was typed, stored or shown, rather than of what it says. Cleaning removes only some of them.
FORMATTING = {
    name: re.compile(pattern)
    for name, pattern in {
        "line break": r"\n",
        "escaped line break": r"\\n",
        "double space": r"  ",
        "space at an end": r"\A(?:\s|(?=(?s:.*)(?<=\s)\Z))",
        "space before punctuation": r" [,.;:!?]",
        "no space after punctuation": r"[,.;!?](?<=[a-z].)[A-Za-z]{2}",
        "no closing punctuation": r"\A(?=(?s:.*+)(?<![.!?\"')]))",
        "lower-case opening": r"\A[a-z]",
        "lower-case sentence": r"[.!?](?<=[a-z]{3}.) [a-z]",
        "repeated punctuation": r"[.!?][.!?]",
        "markup": r"[*#`_<>\[\]|]",
        "list number": r"[.:] \d{1,2}\. ",
        "address or placeholder": r"URL_\d|https?:|www\.",
        "typographic character": r"[\u00a0\u2010-\u2027]",
        "spaced hyphen": r" - ",
    }.items()
}


def audit(release: Release) -> Audit:
    """Audit each suite, from the release's tables alone. The result has no `failures` if the release passes."""
    dataset = release.split(*SPLITS, RESERVE)
    is_hidden = np.isin(dataset.columns["split"], HIDDEN_SPLITS)
    is_leaked = np.zeros(len(is_hidden), dtype=bool)
    is_leaked[leaked(dataset.texts, is_hidden)] = True
    public_groups = release.group_hashes(*PUBLIC_SPLITS)
    suites = {}
    reversals = []
    for suite in release.suites:
        rows = slices.rows_of(Slice(suite.name), dataset, suite.reference)
        rows = rows[dataset.columns["split"][rows] != RESERVE]
        in_suite = dataset.columns["suite"] == suite.name
        shared = {dataset.groups[row] for row in np.flatnonzero(in_suite & is_hidden)} & public_groups
        overlap = {"groups": len(shared), "texts": int(is_leaked[in_suite].sum())}
        suites[suite.name] = _audit_suite(dataset, rows, overlap)
        if sign := _reversal(dataset, rows):
            reversals.append(f"In {suite.name}, the labels may be reversed: {sign}. See the source's human_labels.")
    failures = [failure for name in release.ranked_suites for failure in _failures(name, suites[name])]
    return Audit(suites=suites, failures=reversals + failures)


def _reversal(dataset: Dataset, rows: np.ndarray) -> str | None:
    """Describe any sign that the labels of these rows are the wrong way round."""
    sample = rows[:: len(rows) // LABEL_SAMPLE + 1 | 1]  # an odd step, since the classes may alternate
    labels = dataset.labels[sample]
    if generator := said_to_be_human(dataset.columns["generator"][sample[labels == 1]].tolist()):
        return f"the generator of its machine texts is {generator!r}"
    return reversal_in_texts(labels, [dataset.texts[row] for row in sample])


def _audit_suite(dataset: Dataset, rows: np.ndarray, overlap: dict[str, int]) -> SuiteAudit:
    """Measure how well length alone, and formatting alone, tell the classes of these rows apart."""
    texts = [dataset.texts[row] for row in rows]
    labels = dataset.labels[rows]
    groups = [dataset.groups[row] for row in rows]
    words = np.array([len(text.split()) for text in texts])
    bands = (np.log(np.maximum(words, 1)) / np.log(LENGTH_RATIO)).astype(int)[:, None]
    marks = np.column_stack(
        [np.fromiter(map(bool, map(mark.search, texts)), bool, len(texts)) for mark in FORMATTING.values()]
    )
    classes = {name: labels == label for label, name in enumerate(("human", "machine")) if (labels == label).any()}
    bins = np.searchsorted(LENGTH_BINS, words)
    return SuiteAudit(
        length=_cross_validated_auroc(bands, labels, groups),
        formatting=_cross_validated_auroc(marks.astype(np.int8), labels, groups),
        median_words={name: float(np.median(words[in_class])) for name, in_class in classes.items()},
        histogram={
            name: np.bincount(bins[in_class], minlength=len(LENGTH_BINS) + 1).tolist()
            for name, in_class in classes.items()
        },
        marks={
            name: dict(zip(FORMATTING, marks[in_class].mean(0).round(3).tolist(), strict=True))
            for name, in_class in classes.items()
        },
        overlap=overlap,
    )


def _cross_validated_auroc(features: np.ndarray, labels: np.ndarray, groups: list[str]) -> Interval | None:
    """Return the AUROC of naive Bayes on groups that it was not fitted to, or None with only one class."""
    from sklearn.naive_bayes import CategoricalNB

    folds = np.array([zlib.crc32(group.encode()) % FOLDS for group in groups])
    scores = np.zeros(len(labels))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        if len(np.unique(labels[~is_held_out])) == 2:
            model = CategoricalNB(fit_prior=False, min_categories=features.max() + 1)
            model.fit(features[~is_held_out], labels[~is_held_out])
            scores[is_held_out] = model.predict_proba(features[is_held_out])[:, 1]
    return measure(labels, scores, groups=groups).summary(HIDDEN_DECIMALS)["auroc"]


def _failures(name: str, suite: SuiteAudit) -> list[str]:
    """Describe each way in which a suite fails the audit."""
    failures = [
        f"In {name}, {kind} alone gives AUROC {auroc['value']:.3f} (at least {auroc['low']:.3f}), "
        f"and the limit is {limit}."
        for kind, limit in LIMITS.items()
        if (auroc := getattr(suite, kind)) and auroc["low"] > limit
    ]
    if any(suite.overlap.values()):
        groups, texts = suite.overlap["groups"], suite.overlap["texts"]
        failures.append(f"In {name}, {groups:,} hidden groups and {texts:,} hidden texts are public too.")
    return failures
