"""The likelihood family: a method's raw score, or the mean of some methods' scores scaled on development text."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from detectors.examples import Examples, Training
from detectors.likelihood.methods import METHODS, Method, Statistics
from detectors.likelihood.tokens import TokenReader
from detectors.protocol import Evidence, PrecisionOption, UsesBackbone
from detectors.storage import load_arrays, save_arrays

MAX_PERPLEXITY = 10_000
TEXTS_PER_STEP = 64


class _Scored(NamedTuple):
    """What one pass over a text gave: each method's score by its name, and whether it `is_long` for one window."""

    scores: dict[str, float]
    is_long: bool


# By models, precision and methods, the texts that this process has scored for several detectors at once.
_shared_passes: dict[Hashable, dict[str, _Scored]] = {}


class Likelihood(UsesBackbone):
    """Gives a text the raw score of a zero-shot method.

    `models` are the scoring model and, for some methods, a reference model to set it against. The methods `alongside`
    are those of detectors that this process will load too. One pass serves them all, so they must agree on `past_end`.
    """

    truncated = 0

    def __init__(
        self, models: list[str], methods: list[str], precision: PrecisionOption = "fp32", alongside: Sequence[str] = ()
    ) -> None:
        self.names = methods
        self.methods = [METHODS[name] for name in methods]
        self.scale = self.methods[0].scale
        self.higher_is_machine = self.methods[0].higher_is_machine
        self.in_pass = {name: METHODS[name] for name in (*methods, *alongside)}
        self.needs = {"likelihood", *(name for method in self.in_pass.values() for name in method.needs)}
        sliding_window = any(method.sliding_window for method in self.in_pass.values())
        self.backbone = TokenReader(models, precision, sliding_window=sliding_window)
        key = (*models, self.precision, frozenset(self.in_pass))
        self.shared = _shared_passes.setdefault(key, {}) if alongside else None

    def __call__(self, texts: list[str]) -> list[float]:
        return self.raw_scores(texts)[:, 0].tolist()

    def raw_scores(self, texts: list[str]) -> np.ndarray:
        """Return a table with a row for each text and a column for each method."""
        known = {} if self.shared is None else self.shared
        new = [text for text in texts if text not in known]
        statistics = self.backbone.read(new, self.needs, past_end=self.methods[0].past_end)
        for text, tokens, is_long in zip(new, statistics, self.backbone.is_long, strict=True):
            scores = {name: self._score(method, tokens, text) for name, method in self.in_pass.items()}
            known[text] = _Scored(scores, is_long)
        self.truncated = 0 if self.methods[0].sliding_window else sum(known[text].is_long for text in texts)
        return np.reshape([known[text].scores[name] for text in texts for name in self.names], (-1, len(self.names)))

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
        (tokens,) = self.backbone.read([text], {"likelihood", baseline})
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

    def __call__(self, texts: list[str]) -> list[float]:
        shares = []
        for method, scores, dev_scores in zip(self.methods, self.raw_scores(texts).T, self.dev_scores.T, strict=True):
            if method is METHODS["perplexity"]:  # its raw score is the logarithm
                scores = _capped_perplexity(scores)
                dev_scores = _capped_perplexity(dev_scores)
            share = _scale(self.scaling, scores, dev_scores)
            shares.append(share if method.higher_is_machine else 1 - share)
        return np.mean(shares, axis=0).tolist()


def _capped_perplexity(losses: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(losses, math.log(MAX_PERPLEXITY)))


def _scale(scaling: str, scores: np.ndarray, dev_scores: np.ndarray) -> np.ndarray:
    """Map scores to between 0 and 1 by "sigmoid", "rank" or "minmax" scaling."""
    if scaling == "sigmoid":
        return expit((scores - np.median(dev_scores)) / (dev_scores.std() or 1))
    knots = np.unique(dev_scores) if scaling == "rank" else [dev_scores.min(), dev_scores.max()]
    return np.interp(scores, knots, np.linspace(0, 1, len(knots)))


def train(
    examples: Examples, folder: str, seed: int, models: list[str], methods: list[str], scaling: str, texts: int
) -> Training:
    """Save the raw scores of a balanced sample of `texts` dev texts, which `Scaled` sets new scores against."""
    sample = (examples.dev or examples.train).balanced_sample(math.ceil(texts / 2), seed).texts
    detector = Likelihood(models, methods, "fastest")
    scores = []
    for start in range(0, len(sample), TEXTS_PER_STEP):
        yield start / len(sample)
        scores.append(detector.raw_scores(sample[start : start + TEXTS_PER_STEP]))
    save_arrays(folder, scores=np.concatenate(scores))
