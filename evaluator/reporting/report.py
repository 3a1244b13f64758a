"""Everything that is published of a run, computed once from its scores."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evaluator.data.dataset import Dataset, Slice
from evaluator.metrics.bootstrap import RESAMPLES, Estimate, number_groups
from evaluator.metrics.names import CALIBRATION_METRICS, HIDDEN_DECIMALS, OVERALL, ThresholdName
from evaluator.metrics.operating import AtThreshold, Details, Detection, Paired, WeightedScores
from evaluator.metrics.roc import Roc
from evaluator.metrics.scale import ScoreScale
from evaluator.release import roles
from evaluator.release.folder import Release
from evaluator.reporting.accusations import add_accusations, non_native_slices
from evaluator.reporting.curves import Curves, curves_of
from evaluator.reporting.estimates import measure_suites
from evaluator.reporting.rewrites import paired_rows
from evaluator.reporting.thresholds import LanguageThreshold


class SliceReport(NamedTuple):
    """One slice's figures. Suites and overall have `curves`; suites have DeLong `placements`, which are private."""

    estimate: Estimate
    details: Details
    curves: Curves
    placements: np.ndarray | None


# A run's figures by slice key, with the overall ones first.
Report = dict[str, SliceReport]


def report(
    release: Release,
    dataset: Dataset,
    scores: np.ndarray,
    score_scale: ScoreScale,
    threshold: float | None,
    dev_scores: Mapping[str, float],
    resamples: int = RESAMPLES,
    language_thresholds: Mapping[str, LanguageThreshold] | None = None,
) -> Report:
    """Compute the figures of every slice, by its key.

    Apart from the five metrics, overall figures pool the ranked suites, each weighing the same. A text is flagged by
    its language's threshold if there is one, and otherwise by `threshold`.

    Submitters choose their scores, so each figure from the dataset tells them something of its labels. Curves and
    calibration would tell them much, and come from `dev_scores`.
    """
    scored = _ScoredSplit(release, dataset, scores, score_scale)
    flags = scored.flags(threshold, language_thresholds or {})
    on_dev = _dev_scores_by_suite(release, dev_scores, score_scale)
    estimates = measure_suites(release, dataset, scores, score_scale, resamples)
    overall = [Slice(suite.name) for suite in roles.overall_suites(release.manifest)]
    overall = [slice_ for slice_ in overall if slice_ in scored.rows_of]  # a sample may leave a suite out
    references = {suite.name: suite.reference for suite in release.suites}
    # Pairs are given at one threshold only, so as to publish few numbers: the dev one, unless nothing passes it.
    pairs_at = next((name for name, flagged in flags.items() if flagged.any()), None)
    reports = {}
    for slice_ in (Slice(OVERALL), *scored.rows_of):
        slices = overall if slice_.suite == OVERALL else [slice_]
        texts = scored.pool(slices)
        details = texts.details(threshold=None)
        details["dev"] = scored.rates(flags["dev"], slices) if "dev" in flags else None
        if not scored.has_probabilities:
            details["half"] = details["secondary"] = None
        dev = on_dev.get(slice_)
        if details["secondary"]:
            details["secondary"] |= _calibration_metrics(dev)
        is_diagnostic = slice_.facet == "attack" and slice_.suite not in release.ranked_suites
        has_mean = is_diagnostic and scored.has_probabilities and texts.machine_groups
        details["machine_mean"] = texts.mean(texts.probabilities, texts.machine) if has_mean else None
        if rows := paired_rows(slice_, dataset, references.get(slice_.suite, "")):
            details["paired"] = scored.paired(*rows, pairs_at, flags)
        has_placements = slice_ in scored.rows_of and not slice_.facet and texts.machine_groups and texts.human_groups
        reports[slice_] = SliceReport(
            estimate=estimates[slice_.key],
            details=details,
            curves=curves_of(dev) if dev else {},
            placements=Roc(texts.machine, texts.scores).placements() if has_placements else None,
        )
    non_native = non_native_slices(release.manifest, dataset, scored.rows_of)
    for name, flagged in flags.items():
        rates = {slice_: at for slice_, each in reports.items() if (at := each.details[name])}
        add_accusations(rates, partial(scored.rates, flagged), release.manifest, non_native)
    return {slice_.key: each._replace(details=rounded(each.details)) for slice_, each in reports.items()}


def rounded(value: Any) -> Any:
    """Round a float, or the floats in nested dictionaries, to the decimals that hidden figures may have."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    return round(float(value), HIDDEN_DECIMALS) + 0.0 if isinstance(value, float) else value


class _ScoredSplit:
    """A split of a release with a score for each row, whose slices can be pooled."""

    def __init__(self, release: Release, dataset: Dataset, scores: np.ndarray, score_scale: ScoreScale) -> None:
        self.dataset = dataset
        self.rows_of = release.rows_by_slice(dataset)
        self.oriented = score_scale.oriented(scores)
        probabilities = score_scale.probabilities(scores)
        # Raw scores have none if there was no public text to calibrate them on.
        self.has_probabilities = probabilities is not None
        self.probabilities = np.full(len(scores), np.nan) if probabilities is None else probabilities
        self.groups, _ = number_groups(dataset.groups)

    def flags(
        self, threshold: float | None, by_language: Mapping[str, LanguageThreshold]
    ) -> dict[ThresholdName, np.ndarray]:
        """Mark the rows that are flagged, at each of the two thresholds that the detector has."""
        flags: dict[ThresholdName, np.ndarray] = {}
        if threshold is not None:
            thresholds = np.full(len(self.oriented), threshold, dtype=float)
            for language, own in by_language.items():
                thresholds[self.dataset.columns["language"] == language] = own.threshold
            flags["dev"] = self.oriented > thresholds
        if self.has_probabilities:
            flags["half"] = self.probabilities > 0.5
        return flags

    def pool(self, slices: list[Slice]) -> WeightedScores:
        """Pool some slices. Each class weighs the same, and so does each slice that has texts of it."""
        return self._weighted([self.rows_of[slice_] for slice_ in slices])

    def paired(
        self,
        before: np.ndarray,
        after: np.ndarray,
        threshold: ThresholdName | None,
        flags: Mapping[ThresholdName, np.ndarray],
    ) -> Paired:
        """Measure the rows of an attack's originals, and those of its rewrites."""

        def detection(rows: np.ndarray) -> Detection:
            texts = self._weighted([rows])
            caught = texts.at(flags[threshold][rows])["caught"] if threshold else None
            return Detection(auroc=Roc(texts.machine, texts.scores).auroc(), caught=caught)

        groups = int(self._weighted([after]).machine_groups)
        return Paired(groups=groups, threshold=threshold, before=detection(before), after=detection(after))

    def _weighted(self, rows_by_slice: list[np.ndarray]) -> WeightedScores:
        rows = np.concatenate(rows_by_slice)
        labels = self.dataset.labels[rows]
        labels_by_slice = [self.dataset.labels[each] for each in rows_by_slice]
        class_sizes = [np.bincount(each, minlength=2) for each in labels_by_slice]
        own_class_sizes = np.concatenate(
            [sizes[each] for sizes, each in zip(class_sizes, labels_by_slice, strict=True)]
        )
        weights = 1 / (own_class_sizes * np.count_nonzero(class_sizes, axis=0)[labels])
        return WeightedScores(labels, self.oriented[rows], self.probabilities[rows], weights, self.groups[rows])

    def rates(self, flagged: np.ndarray, slices: list[Slice]) -> AtThreshold:
        """Return the shares of some slices' human and machine texts that are among the `flagged` rows."""
        return self.pool(slices).at(flagged[self._rows(slices)])

    def _rows(self, slices: list[Slice]) -> np.ndarray:
        return np.concatenate([self.rows_of[slice_] for slice_ in slices])


def _calibration_metrics(dev: WeightedScores | None) -> Mapping[str, float | None]:
    """Return the secondary metrics that are taken on dev text. Each is None unless that has both classes."""
    if dev and dev.human_groups and dev.machine_groups:
        return dev.calibration_metrics()
    return dict.fromkeys(CALIBRATION_METRICS)


def _dev_scores_by_suite(
    release: Release, score_of: Mapping[str, float], score_scale: ScoreScale
) -> dict[Slice, WeightedScores]:
    """Return the scored dev texts of each checked suite, and of all those together."""
    if not score_of:
        return {}
    dev = release.split("dev")
    scored = _ScoredSplit(release, dev, np.array([score_of.get(text, 0.0) for text in dev.texts]), score_scale)
    suites = [Slice(name) for name in release.checked_suites if Slice(name) in scored.rows_of]
    if not (suites and scored.has_probabilities):
        return {}
    return {Slice(OVERALL): scored.pool(suites)} | {suite: scored.pool([suite]) for suite in suites}
