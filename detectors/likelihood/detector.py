"""The likelihood family: a method's raw score, or the mean of some methods' scores scaled on development text."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from detectors.builtin import pass_of
from detectors.examples import Examples, Training
from detectors.likelihood.methods import METHODS, Method, Statistics, needs_of
from detectors.likelihood.tokens import TokenReader
from detectors.passes import Features, PassCache
from detectors.protocol import Evidence, PrecisionOption, UsesBackbone
from detectors.storage import load_arrays, save_arrays

MAX_PERPLEXITY = 10_000
TEXTS_PER_STEP = 64


class Likelihood(UsesBackbone):
    """Gives a text the raw score of a zero-shot method.

    `models` are the scoring model and, for some methods, a reference model to set it against.
    """

    truncated = 0

    def __init__(self, models: list[str], methods: list[str], precision: PrecisionOption = "fp32") -> None:
        self.names = methods
        self.methods = [METHODS[name] for name in methods]
        self.scale = self.methods[0].scale
        self.higher_is_machine = self.methods[0].higher_is_machine
        self.in_pass = pass_of(methods[0])
        self.backbone = TokenReader(models, precision)

    def __call__(self, texts: list[str]) -> list[float]:
        return self._finish(*self._raw_scores(texts, self.names))

    def extract(self, texts: list[str]) -> Features:
        """Return the raw scores of every method that shares this detector's pass."""
        return self._raw_scores(texts, self.in_pass)

    def score_features(self, table: ArrayLike, truncated: int) -> list[float]:
        return self._finish(self.own_columns(table), truncated)

    def own_columns(self, table: ArrayLike) -> np.ndarray:
        """Pick this detector's methods from a table that `extract` gave."""
        return np.asarray(table)[:, [self.in_pass.index(name) for name in self.names]]

    def _raw_scores(self, texts: list[str], names: Sequence[str]) -> Features:
        """Return a table with a row for each text and a column for each method."""
        methods = [METHODS[name] for name in names]
        sliding_window = any(method.sliding_window for method in methods)
        statistics = self.backbone.read(
            texts, needs_of(names), past_end=methods[0].past_end, sliding_window=sliding_window
        )
        scores = [
            self._score(method, tokens, text)
            for text, tokens in zip(texts, statistics, strict=True)
            for method in methods
        ]
        return Features(np.reshape(scores, (len(texts), len(methods))), self.backbone.long_texts)

    def _finish(self, raw_scores: np.ndarray, long_texts: int) -> list[float]:
        self.truncated = 0 if self.methods[0].sliding_window else long_texts
        return self._combined(raw_scores).tolist()

    def _combined(self, raw_scores: np.ndarray) -> np.ndarray:
        """Turn a column of raw scores for each of this detector's methods into its scores."""
        return raw_scores[:, 0]

    def _score(self, method: Method, tokens: Statistics, text: str) -> float:
        """Apply a method. One that truncates gets the first window alone, even if the pass read more for another."""
        if not method.sliding_window:
            first_window = self.backbone.window_size - 1 + method.past_end
            tokens = {name: values[:first_window] for name, values in tokens.items()}
        return method.score(tokens, text) if method.reads_text else method.score(tokens)

    def explain(self, text: str) -> Evidence:
        """Give each token but the first its surprise and its contribution.

        A token points to machine if it is likelier than expected or, in a contrast, than under the reference model.
        """
        encoding = self.backbone.scoring_model.tokens([text], return_offsets_mapping=True)
        spans = encoding["offset_mapping"][0][1:]
        if not spans:
            return Evidence(math.nan, [])
        baseline = "reference" if self.methods[0].needs == ("reference",) else "expected"
        (tokens,) = self.backbone.read([text], {"likelihood", baseline}, sliding_window=self.methods[0].sliding_window)
        contributions = tokens["likelihood"] - tokens[baseline]
        surprises = -tokens["likelihood"]
        parts = zip(spans, contributions, surprises, strict=False)  # a truncated text has more spans than scores
        return Evidence(math.nan, [(*span, contribution, surprise) for span, contribution, surprise in parts])


class Scaled(Likelihood):
    """Puts each method's score between 0 and 1 by the scores that dev texts got, and averages the methods."""

    def __init__(
        self, folder: str, models: list[str], methods: list[str], scaling: str, precision: PrecisionOption = "fp32"
    ) -> None:
        super().__init__(models, methods, precision)
        self.scale = "probability"
        self.higher_is_machine = True
        self.scaling = scaling
        self.dev_scores = load_arrays(folder)["scores"]

    def _combined(self, raw_scores: np.ndarray) -> np.ndarray:
        shares = []
        for method, scores, dev_scores in zip(self.methods, raw_scores.T, self.dev_scores.T, strict=True):
            if method is METHODS["perplexity"]:  # its raw score is the logarithm
                scores = _capped_perplexity(scores)
                dev_scores = _capped_perplexity(dev_scores)
            share = _scale(self.scaling, scores, dev_scores)
            shares.append(share if method.higher_is_machine else 1 - share)
        return np.mean(shares, axis=0)


def _capped_perplexity(losses: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(losses, math.log(MAX_PERPLEXITY)))


def _scale(scaling: str, scores: np.ndarray, dev_scores: np.ndarray) -> np.ndarray:
    """Map scores to between 0 and 1 by "sigmoid", "rank" or "minmax" scaling."""
    if scaling == "sigmoid":
        return expit((scores - np.median(dev_scores)) / (dev_scores.std() or 1))
    knots = np.unique(dev_scores) if scaling == "rank" else [dev_scores.min(), dev_scores.max()]
    return np.interp(scores, knots, np.linspace(0, 1, len(knots)))


def train(
    examples: Examples,
    folder: str,
    seed: int,
    models: list[str],
    methods: list[str],
    scaling: str,
    texts: int,
    passes: str | None = None,
) -> Training:
    """Save the raw scores of a balanced sample of `texts` dev texts, which `Scaled` sets new scores against."""
    sample = (examples.dev or examples.train).balanced_sample(math.ceil(texts / 2), seed).texts
    detector = Likelihood(models, methods, "fastest")
    scores = []
    for start in range(0, len(sample), TEXTS_PER_STEP):
        yield start / len(sample)
        features = PassCache(passes).features(
            sample[start : start + TEXTS_PER_STEP], detector.precision, detector.extract
        )
        scores.append(detector.own_columns(features.table))
    save_arrays(folder, scores=np.concatenate(scores))
