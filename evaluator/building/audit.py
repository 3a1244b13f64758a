"""Auditing a release for reversed labels, shortcuts, hidden texts that are public, and attacks that changed nothing."""

import re
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from evaluator.building import cleaning
from evaluator.building.attacks import proof
from evaluator.data.dataset import Dataset, Slice
from evaluator.data.labels import reversal_in_texts, said_to_be_human
from evaluator.data.language import language_name
from evaluator.data.prose import CJK, count_words, is_finished
from evaluator.metrics.bootstrap import Interval, measure
from evaluator.metrics.names import HIDDEN_DECIMALS
from evaluator.release import slices
from evaluator.release.copies import leaked
from evaluator.release.folder import HIDDEN_SPLITS, PUBLIC_SPLITS, RESERVE, SPLITS, Release
from evaluator.release.manifest import Audit, Shortcuts, SuiteAudit

LIMITS = {"length": 0.55, "formatting": 0.60}
FOLDS = 5
LABEL_SAMPLE = 1000
# The length-only classifier tells apart lengths that differ by this factor, which is finer than they are matched.
LENGTH_RATIO = 1.07
# Upper ends, in words, of the published length histogram's bins. The last bin is open.
LENGTH_BINS = (14, 20, 28, 40, 56, 80, 112, 160, 224, 320, 448, 640)


def _beyond_ascii(pattern: str) -> Callable[[str], object]:
    """Return a search for a pattern that no ASCII text can hold."""
    search = re.compile(pattern).search
    return lambda text: not text.isascii() and search(text)


# Marks of how a text was typed, stored or shown, rather than of what it says. Cleaning removes only some of them.
FORMATTING: dict[str, Callable[[str], object]] = {
    "line break": lambda text: "\n" in text,
    "escaped line break": lambda text: "\\n" in text,
    "double space": lambda text: "  " in text,
    "space at an end": lambda text: text != text.strip(),
    "space before punctuation": re.compile(r" [,.;:!?]").search,
    "no space after punctuation": re.compile(r"[,.;!?](?<=[a-z].)[A-Za-z]{2}").search,
    "no closing punctuation": lambda text: not (text.endswith((".", '"', "'", ")")) or is_finished(text)),
    "lower-case opening": lambda text: text[:1].islower(),
    "lower-case sentence": re.compile(r"[.!?](?<=[a-z]{3}.) [a-z]").search,
    "repeated punctuation": re.compile(r"[.!?\u3002\uff01\uff1f]{2}").search,
    "markup": re.compile(r"[*#`_<>\[\]|]").search,
    "list number": re.compile(r"[.:] \d{1,2}\. ").search,
    "address or placeholder": lambda text: any(part in text for part in ("URL_", "http:", "https:", "www.")),
    "typographic character": _beyond_ascii(r"[\u00a0\u2010-\u2027]"),
    "spaced hyphen": lambda text: " - " in text,
    "invisible character": _beyond_ascii(r"[\u00ad\u200b\u2060\ufeff]"),
    "space in Chinese or Japanese": _beyond_ascii(f" (?<=[{CJK}] )"),
    "half-width punctuation in Chinese or Japanese": _beyond_ascii(f"[,.;:!?](?<=[{CJK}].)"),
}


class Surface(NamedTuple):
    """What the audit's classifiers see of some texts: their lengths in words, and which marks each one bears."""

    words: np.ndarray
    marks: np.ndarray
    labels: np.ndarray
    groups: np.ndarray

    def take(self, rows: np.ndarray) -> "Surface":
        return Surface(*(column[rows] for column in self))

    def classes(self) -> dict[str, "Surface"]:
        """Return the texts of each class that has any."""
        in_class = {name: self.labels == label for label, name in enumerate(("human", "machine"))}
        return {name: self.take(rows) for name, rows in in_class.items() if rows.any()}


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
        spared = proof.rules_of_attacks(release.manifest, suite)
        audited = _audit_suite(_surface(dataset, rows, spared), dataset.columns["language"][rows], overlap)
        suites[suite.name] = audited.replace(attacks=proof.prove_attacks(dataset, suite, spared))
        if sign := _reversal(dataset, rows):
            reversals.append(f"In {suite.name}, the labels may be reversed: {sign}. See the source's human_labels.")
    failures = [failure for name in release.ranked_suites for failure in _failures(name, suites[name])]
    failures += [failure for name, suite in suites.items() for failure in proof.failures(name, suite.attacks)]
    return Audit(suites=suites, failures=reversals + failures)


def _reversal(dataset: Dataset, rows: np.ndarray) -> str | None:
    """Describe any sign that the labels of these rows are the wrong way round."""
    sample = rows[:: len(rows) // LABEL_SAMPLE + 1 | 1]  # an odd step, since the classes may alternate
    labels = dataset.labels[sample]
    if generator := said_to_be_human(dataset.columns["generator"][sample[labels == 1]].tolist()):
        return f"the generator of its machine texts is {generator!r}"
    return reversal_in_texts(labels, [dataset.texts[row] for row in sample])


def _surface(dataset: Dataset, rows: np.ndarray, spared: dict[str, list[str]]) -> Surface:
    """Measure some rows. The marks that an attack consists of are what its slice tests, and so are no shortcut."""
    texts = [dataset.texts[row] for row in rows]
    for index, attack in enumerate(dataset.columns["attack"][rows]):
        if attack in spared:
            texts[index] = cleaning.apply_rules(texts[index], spared[attack])
    return Surface(
        words=np.array([count_words(text) for text in texts]),
        marks=np.column_stack(
            [np.fromiter(map(bool, map(mark, texts)), bool, len(texts)) for mark in FORMATTING.values()]
        ),
        labels=dataset.labels[rows],
        groups=np.array([dataset.groups[row] for row in rows], dtype=object),
    )


def _audit_suite(surface: Surface, languages: np.ndarray, overlap: dict[str, int]) -> SuiteAudit:
    """Describe each class of a suite, and measure its shortcuts as a whole and in each language."""
    classes = surface.classes()
    whole = _shortcuts(surface)
    distinct = set(languages.tolist())
    stated = sorted(distinct - {""}) if len(distinct) > 1 else []
    return SuiteAudit(
        length=whole.length,
        formatting=whole.formatting,
        mark=whole.mark,
        mark_shares=whole.mark_shares,
        median_words={name: float(np.median(texts.words)) for name, texts in classes.items()},
        histogram={
            name: np.bincount(np.searchsorted(LENGTH_BINS, texts.words), minlength=len(LENGTH_BINS) + 1).tolist()
            for name, texts in classes.items()
        },
        marks={
            name: dict(zip(FORMATTING, texts.marks.mean(0).round(3).tolist(), strict=True))
            for name, texts in classes.items()
        },
        overlap=overlap,
        languages={language: _shortcuts(surface.take(languages == language)) for language in stated},
    )


def _shortcuts(surface: Surface) -> Shortcuts:
    """Measure how well length alone, and formatting alone, tell the classes apart."""
    shares = [texts.marks.mean(0) for texts in surface.classes().values()]
    if len(shares) < 2:
        return Shortcuts(length=None, formatting=None)
    gaps = np.abs(shares[0] - shares[1])
    bands = (np.log(np.maximum(surface.words, 1)) / np.log(LENGTH_RATIO)).astype(int)[:, None]
    groups = surface.groups.tolist()
    strongest = int(gaps.argmax())
    return Shortcuts(
        length=_cross_validated_auroc(bands, surface.labels, groups),
        formatting=_cross_validated_auroc(surface.marks.astype(np.int8), surface.labels, groups),
        mark=list(FORMATTING)[strongest] if gaps[strongest] else "",
        mark_shares={"human": round(float(shares[0][strongest]), 3), "machine": round(float(shares[1][strongest]), 3)},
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
    """Describe each shortcut that a ranked suite offers."""
    failures = list(_over_the_limits(name, suite))
    for language, shortcuts in suite.languages.items():
        failures += _over_the_limits(f"the {language_name(language)} texts of {name}", shortcuts)
    if any(suite.overlap.values()):
        groups, texts = suite.overlap["groups"], suite.overlap["texts"]
        failures.append(f"In {name}, {groups:,} hidden groups and {texts:,} hidden texts are public too.")
    return failures


def _over_the_limits(where: str, shortcuts: Shortcuts) -> Iterator[str]:
    for kind, auroc in {"length": shortcuts.length, "formatting": shortcuts.formatting}.items():
        if auroc and (auroc["low"] or 0) > LIMITS[kind]:
            failure = (
                f"In {where}, {kind} alone gives AUROC {auroc['value']:.3f} (at least {auroc['low']:.3f}), "
                f"and the limit is {LIMITS[kind]}."
            )
            if kind == "formatting":
                shares = shortcuts.mark_shares
                failure += (
                    f' The clearest mark is "{shortcuts.mark}", '
                    f"in {shares['human']:.0%} of human texts and {shares['machine']:.0%} of machine texts."
                )
            yield failure
