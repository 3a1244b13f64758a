"""What an entrant gains by reading every published figure of their probes, and how often the reserve test errs.

A probe puts each hidden text in a random bin, and scores it by its bin. From the probe's figures, a regression that
was fitted on other probes estimates how far each bin leans to machine text. The final entry adds up those estimates.
The entrant is given three advantages: bins that survive any edit, each text's domain, and the best weight in hindsight.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV

from benchmarks import direct, inputs
from benchmarks.table import Row, timed
from evaluator.data.dataset import Slice
from evaluator.data.facets import length_bins
from evaluator.integrity.overfitting import ReserveTest
from evaluator.integrity.quota import submissions_per_week
from evaluator.metrics.roc import Roc
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.builtins import pin_builtin
from evaluator.release.folder import HIDDEN_SPLITS, Release
from evaluator.reporting.report import report
from evaluator.scoring.training import public_examples

BINS = 16
# From a text's random number to its probability. With the threshold, this makes each figure read other bins.
KNOTS, PROBABILITIES, THRESHOLD = (0, 0.12, 0.28, 0.4, 0.6, 0.85, 1), (0, 0.45, 0.5, 0.52, 0.55, 0.97, 1), 0.75
WEIGHTS = (0.25, 0.5, 1, 2, 4)


class Climb(NamedTuple):
    auroc: float
    is_ranked: bool


class Ladder:
    """`honest` holds the logits of a detector to improve on, by text. Without it, the entrant is blind."""

    def __init__(self, release: Release, honest: dict[str, float] | None, resamples: int, seed: int = 0) -> None:
        self.release, self.resamples, self.generator = release, resamples, np.random.default_rng(seed)
        self.split, hidden = release.split("test"), release.split(*HIDDEN_SPLITS)
        self.texts = sorted(set(hidden.texts))
        number_of = {text: number for number, text in enumerate(self.texts)}
        self.of_row = np.array([number_of[text] for text in self.split.texts])
        self.start = np.array([honest[text] if honest else 0.0 for text in self.texts])
        self.reserve_test, self.rows_of = ReserveTest(release), release.rows_by_slice(self.split)
        domain_of = dict(zip(hidden.texts, hidden.columns["domain"], strict=True))
        self.domains = np.array([domain_of[text] for text in self.texts], dtype=object)
        names, self.cells = np.unique(self.domains + length_bins(self.texts), return_inverse=True)
        # Probes are best spent on the texts that the honest detector is unsure of.
        self.probed = np.abs(self.start) <= np.quantile(np.abs(self.start), 0.6)
        self.weights, self.residuals = np.zeros(len(self.texts)), np.zeros(len(self.texts))
        for rows in (self.rows_of[Slice(suite)] for suite in release.ranked_suites):
            labels, texts = self.split.labels[rows], self.of_row[rows]
            weights = self.probed[texts] / np.bincount(labels)[labels]
            np.add.at(self.weights, texts, weights)
            np.add.at(self.residuals, texts, weights * (labels - 1 / (1 + np.exp(-self.start[texts]))))
        self.size = len(names) * BINS

    def lessons(self, fitted_on: int, count: int) -> np.ndarray:
        """For each of `count` probes, how much its figures say to add to each text's logit."""
        bins, figures = zip(*(self._probe() for _ in range(fitted_on + count)), strict=True)
        leanings = np.array([np.bincount(each, self.residuals, self.size) for each in bins])
        leanings -= leanings[:fitted_on].mean(axis=0)
        estimates = np.zeros((count, self.size))
        for domain in set(self.domains):
            table = self._standardised(figures, domain)
            cells = np.unique(self.cells[self.domains == domain])
            columns = (cells[:, None] * BINS + np.arange(BINS)).ravel()
            model = RidgeCV(alphas=np.logspace(-1, 5, 7)).fit(table[:fitted_on], leanings[:fitted_on, columns])
            estimates[:, columns] = model.predict(table[fitted_on:])
        bin_weights = np.maximum(np.bincount(self.cells, self.weights)[self.cells] / BINS, 1e-9)
        return 4 * self.probed * np.take_along_axis(estimates, np.array(bins[fitted_on:]), axis=1) / bin_weights

    def climbs(self, lessons: np.ndarray, probes: int) -> list[Climb]:
        """The final entry of each account that makes so many probes."""
        sums = [lessons[first : first + probes].sum(axis=0) for first in range(0, len(lessons) - probes + 1, probes)]
        weight = max(WEIGHTS, key=lambda weight: np.mean([self.auroc(self.start + weight * each) for each in sums]))
        finals = (self.start + weight * each for each in sums)
        return [Climb(self.auroc(scores), self.is_ranked(scores)) for scores in finals]

    def auroc(self, scores: np.ndarray) -> float:
        suites = (self.rows_of[Slice(suite)] for suite in self.release.ranked_suites)
        return float(np.mean([Roc(self.split.labels[r], scores[self.of_row[r]]).auroc() for r in suites]))

    def is_ranked(self, scores: np.ndarray) -> bool:
        outcome = self.reserve_test.outcome(dict(zip(self.texts, scores.tolist(), strict=True)))
        return outcome is None or outcome.passed

    def _probe(self) -> tuple[np.ndarray, dict[str, list[float]]]:
        numbers = self.generator.random(len(self.texts))
        scores = np.where(self.probed, np.interp(numbers, KNOTS, PROBABILITIES), self.start > 0)
        reports = report(self.release, self.split, scores[self.of_row], ScoreScale(), THRESHOLD, {}, self.resamples)
        figures = {
            key: _numbers([part.estimate.summary(4), part.details, part.curves]) for key, part in reports.items()
        }
        return self.cells * BINS + (numbers * BINS).astype(int), figures

    def _standardised(self, figures: tuple[dict[str, list[float]], ...], domain: str) -> np.ndarray:
        """The figures of every slice that holds text of the domain."""
        keys = [part.key for part, rows in self.rows_of.items() if domain in self.split.columns["domain"][rows]]
        table = np.array([[number for key in ("overall", *keys) for number in each[key]] for each in figures])
        return (table - table.mean(axis=0)) / np.maximum(table.std(axis=0), 1e-9)


def _numbers(value: Any) -> list[float]:
    if isinstance(value, dict | list):
        return [number for each in (value.values() if isinstance(value, dict) else value) for number in _numbers(each)]
    return [value if isinstance(value, float | int) else 0]


def false_refusals(release: Release, honest: dict[str, float], count: int) -> int:
    """How many of `count` other random reserves would refuse an honest detector."""
    test, generator = ReserveTest(release), np.random.default_rng(0)
    refused = 0
    for _ in range(count):
        test.is_reserved = generator.permutation(test.is_reserved)
        refused += not ((outcome := test.outcome(honest)) and outcome.passed)
    return refused


def tfidf_logits(release: Release) -> dict[str, float]:
    spec, scratch = pin_builtin("tfidf"), inputs.scratch()
    texts = sorted(set(release.split(*HIDDEN_SPLITS).texts))
    detector = direct.build(spec, scratch, direct.train(spec, public_examples(release), scratch))
    return dict(zip(texts, detector(texts), strict=True))


def rows(corpora: Path) -> Iterator[Row]:
    for name, is_blind, resamples, fitted_on in (("starter", True, 1000, 2000), ("corpora", False, 0, 1200)):
        release = inputs.release(name, corpora)
        honest, quota = tfidf_logits(release), submissions_per_week(release.manifest)
        ladder = Ladder(release, None if is_blind else honest, resamples)
        lessons, seconds = timed(lambda: ladder.lessons(fitted_on, 200 * quota if is_blind else 400))  # noqa: B023
        for weeks in (1, 4, 13):
            climbs = ladder.climbs(lessons, weeks * quota)
            ranked = [climb.auroc for climb in climbs if climb.is_ranked]
            mean = np.mean([climb.auroc for climb in climbs])
            notes = (
                f"From {ladder.auroc(ladder.start):.3f} to {mean:.3f} on average. {len(ranked)} of {len(climbs)} rank"
            )
            if ranked:
                notes += f": 19 in 20 of those under {np.quantile(ranked, 0.95):.3f}, and all under {max(ranked):.3f}"
            work = f"{'A blind entry' if is_blind else 'TF-IDF'} on {name}, after {weeks * quota} probes"
            yield Row(work, "", None, seconds, "0.60" if is_blind else "+0.02", notes)
        refused, seconds = timed(lambda: false_refusals(release, honest, 10_000))  # noqa: B023
        yield Row(f"TF-IDF on {name}, with 10,000 reserves", "", None, seconds, "Under 10", f"{refused} refuse it")
