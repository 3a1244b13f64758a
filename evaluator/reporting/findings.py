"""What is published of a run as a whole, beside its figures by slice."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from evaluator.data import prose
from evaluator.data.dataset import Slice
from evaluator.metrics.bootstrap import Estimate, Interval
from evaluator.metrics.names import HIDDEN_DECIMALS
from evaluator.metrics.operating import dev_threshold
from evaluator.metrics.roc import Roc
from evaluator.metrics.scale import ScoreScale
from evaluator.records import Record
from evaluator.release.copies import letters
from evaluator.release.folder import Release
from evaluator.release.manifest import SuiteCard
from evaluator.reporting.thresholds import LanguageThreshold, language_thresholds

MISTAKES_PER_CLASS = 3
# A text that may be passed on is shown at some length. One that is only published elsewhere gets a short quotation.
SHARED_WORDS, QUOTED_WORDS = 90, 25
# Quotations that open with the same letters, so many of them, are of one text.
OPENING_LETTERS = 60


class Mistake(Record):
    """A dev text that a detector got badly wrong, with the probability that it gave. A human one has no generator."""

    text: str
    probability: float
    suite: str
    source: str
    generator: str


class MeanOverSuites(Record):
    """The mean AUROC of some suites."""

    suites: list[str]
    auroc: Interval | None


class ExposureGap(Record):
    """Mean AUROC on the ranked suites that are public on both sides, on those with fresh text, and the difference."""

    public: MeanOverSuites | None = None
    fresh: MeanOverSuites | None = None
    gap: Interval | None = None


class Findings(Record):
    """A run's threshold, mistakes, gaps and speed.

    The thresholds, `dev_humans`, `dev_auroc` and `mistakes` come from dev text, if the release has any. `threshold`
    is for the languages that have none of their own. `speed` is in texts a second, and the shares are of the hidden
    texts. A run that 0.2.1 ranked has no `curves_from`: its curves are of hidden text.
    """

    threshold: float | None = None
    dev_humans: int = 0
    language_thresholds: dict[str, LanguageThreshold] = {}
    dev_auroc: dict[str, float] = {}
    mistakes: dict[str, list[Mistake]] = {}
    exposure: ExposureGap | None = None
    protected_gap: Interval | None = None
    curves_from: str = "test"
    speed: float | None = None
    reused_share: float = 0
    truncated_share: float = 0

    def threshold_for(self, language: str) -> float | None:
        """Return the score above which a text in this language is flagged."""
        own = self.language_thresholds.get(language)
        return own.threshold if own else self.threshold

    @property
    def distinct_mistakes(self) -> dict[str, list[Mistake]]:
        """The mistakes of each class, human first, without the repeats that an earlier version may have stored."""
        return {name: _without_repeats(self.mistakes.get(name, [])) for name in ("human", "machine")}


class _DevText(NamedTuple):
    """The columns of a dev row that a quotation needs."""

    text: str
    label: int
    group: str
    suite: str
    source: str
    generator: str


def public_findings(release: Release, score_of: Mapping[str, float], score_scale: ScoreScale) -> Findings:
    """Find the thresholds, AUROCs and worst mistakes on dev text. `score_of` covers `thresholds.dev_texts`."""
    texts, labels = release.examples("dev")
    if 0 not in labels:
        return Findings()
    oriented = dict(zip(score_of, score_scale.oriented(np.array(list(score_of.values()))).tolist(), strict=True))
    scores = np.array([oriented[text] for text in texts])
    has_probabilities = score_scale.probabilities(scores) is not None
    dev = release.split("dev")
    aurocs = {}
    for suite in release.checked_suites:
        rows = release.rows_by_slice(dev).get(Slice(suite), np.arange(0))
        if len(set(dev.labels[rows])) == 2:
            roc = Roc(dev.labels[rows], np.array([oriented[dev.texts[row]] for row in rows]))
            aurocs[suite] = round(roc.auroc(), HIDDEN_DECIMALS)
    return Findings(
        threshold=dev_threshold(scores[labels == 0]),
        dev_humans=int((labels == 0).sum()),
        dev_auroc=aurocs,
        language_thresholds=language_thresholds(release, oriented),
        mistakes=_mistakes(release, oriented, score_of, score_scale) if has_probabilities else {},
    )


def exposure_gap(ranked_suites: list[SuiteCard], estimates: Mapping[str, Estimate]) -> ExposureGap:
    """Compare the suites that are public on both sides with those that have fresh text."""
    public = [suite.name for suite in ranked_suites if "fresh" not in suite.exposure.values()]
    fresh = [suite.name for suite in ranked_suites if "fresh" in suite.exposure.values()]

    def mean(suites: list[str]) -> Estimate:
        return Estimate.mean([estimates[suite] for suite in suites])

    gap = ExposureGap()
    if public:
        gap = gap.replace(public=MeanOverSuites(suites=public, auroc=_auroc(mean(public))))
    if fresh:
        gap = gap.replace(fresh=MeanOverSuites(suites=fresh, auroc=_auroc(mean(fresh))))
    if public and fresh:
        gap = gap.replace(gap=_auroc(mean(public).minus(mean(fresh))))
    return gap


def _auroc(estimate: Estimate) -> Interval | None:
    return estimate.summary(HIDDEN_DECIMALS)["auroc"]


def _mistakes(
    release: Release, oriented: dict[str, float], score_of: Mapping[str, float], score_scale: ScoreScale
) -> dict[str, list[Mistake]]:
    """Quote each class's worst mistakes, but no text that the operator holds privately or has sealed."""
    max_words = {
        source.name: SHARED_WORDS if source.redistribute else QUOTED_WORDS
        for source in release.manifest.sources
        if source.redistribute or (source.exposure == "public-source" and not source.sealed)
    }
    rows = (_DevText(**row) for row in release.table("dev", _DevText._fields).to_pylist())
    checked = set(release.examples("dev")[0])
    quotable = {row.text: row for row in rows if row.source in max_words and row.text in checked}
    lowest_first = sorted(quotable.values(), key=lambda row: oriented[row.text])

    def quoted(row: _DevText) -> Mistake:
        words = prose.split_words(" ".join(row.text.split()))
        limit = max_words[row.source]
        probabilities = score_scale.probabilities(np.array([score_of[row.text]]))
        assert probabilities is not None
        return Mistake(
            text="".join(words[:limit]).rstrip()[:1000].replace("\0", "") + (" …" if len(words) > limit else ""),
            probability=round(float(probabilities[0]), HIDDEN_DECIMALS),
            suite=row.suite,
            source=row.source,
            generator=row.generator if row.label else "",
        )

    def worst(rows: Iterable[_DevText]) -> list[Mistake]:
        """Quote one text of a group at most, since suites hold copies of a text that are cut to other lengths."""
        by_group: dict[str, Mistake] = {}
        for row in rows:
            if row.group not in by_group:
                by_group[row.group] = quoted(row)
            if len(_without_repeats(by_group.values())) == MISTAKES_PER_CLASS:
                break
        return _without_repeats(by_group.values())

    return {
        "human": worst(row for row in reversed(lowest_first) if not row.label),
        "machine": worst(row for row in lowest_first if row.label),
    }


def _without_repeats(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """Keep the first of the quotations that open alike."""
    by_opening: dict[bytes, Mistake] = {}
    for mistake in mistakes:
        by_opening.setdefault(letters(mistake.text)[:OPENING_LETTERS], mistake)
    return list(by_opening.values())
