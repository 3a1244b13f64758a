"""The likelihood family: a method's raw score, or the mean of some methods' scores scaled on development text."""

import math

import numpy as np
from scipy.special import expit

from detectors.examples import Examples, Training
from detectors.likelihood.methods import METHODS
from detectors.likelihood.tokens import TokenReader
from detectors.protocol import Evidence, PrecisionOption, RunsModel
from detectors.storage import load_arrays, save_arrays

MAX_PERPLEXITY = 10_000
TEXTS_PER_STEP = 64


class Likelihood(RunsModel):
    """`models` are the scoring model and, for some methods, a second one to set it against."""

    scale = "raw"

    def __init__(self, models: list[str], methods: list[str], precision: PrecisionOption = "fp32") -> None:
        self.methods = [METHODS[name] for name in methods]
        self.higher_is_machine = self.methods[0].higher_is_machine
        self.runner = TokenReader(models, precision, slide=self.methods[0].slide)
        self.wanted = {"likelihood", *(name for method in self.methods for name in method.reads)}

    def __call__(self, texts: list[str]) -> list[float]:
        return self.measure(texts)[:, 0].tolist()

    def measure(self, texts: list[str]) -> np.ndarray:
        """A row for each text and a column for each method."""
        found = self.runner.read(texts, self.wanted, past_end=self.methods[0].past_end)
        return np.reshape(
            [method.score(tokens) for tokens in found for method in self.methods], (-1, len(self.methods))
        )

    def explain(self, text: str) -> Evidence:
        """A token points to machine if it is likelier than expected or, in a contrast, than under the second model."""
        encoding = self.runner.first.tokens([text], return_offsets_mapping=True)
        spans = encoding["offset_mapping"][0][1:]
        if not spans:
            return Evidence(math.nan, [])
        against = "second" if "second" in self.wanted else "expected"
        (tokens,) = self.runner.read([text], {"likelihood", against})
        signed, surprise = tokens["likelihood"] - tokens[against], -tokens["likelihood"]
        return Evidence(math.nan, [(*span, *pair) for span, *pair in zip(spans, signed, surprise, strict=False)])


class Scaled(Likelihood):
    """Each method's score, put between 0 and 1 by the scores that development texts got."""

    scale = "probability"

    def __init__(
        self, folder: str, models: list[str], methods: list[str], scaling: str, precision: PrecisionOption = "fp32"
    ) -> None:
        super().__init__(models, methods, precision)
        self.higher_is_machine, self.scaling, self.reference = True, scaling, load_arrays(folder)["scores"]

    def __call__(self, texts: list[str]) -> list[float]:
        columns = zip(self.methods, self.measure(texts).T, self.reference.T, strict=True)
        shares = []
        for method, scores, reference in columns:
            if method is METHODS["perplexity"]:  # its raw score is the logarithm
                scores, reference = (np.exp(np.minimum(s, math.log(MAX_PERPLEXITY))) for s in (scores, reference))
            share = _scale(self.scaling, scores, reference)
            shares.append(share if method.higher_is_machine else 1 - share)
        return np.mean(shares, axis=0).tolist()


def _scale(scaling: str, scores: np.ndarray, reference: np.ndarray) -> np.ndarray:
    if scaling == "sigmoid":
        return expit((scores - np.median(reference)) / (reference.std() or 1))
    knots = np.unique(reference) if scaling == "rank" else [reference.min(), reference.max()]
    return np.interp(scores, knots, np.linspace(0, 1, len(knots)))


def train(
    examples: Examples, folder: str, seed: int, models: list[str], methods: list[str], scaling: str, texts: int
) -> Training:
    sample = (examples.dev or examples.train).balanced_sample(-(-texts // 2), seed).texts
    detector, scores = Likelihood(models, methods, "fastest"), []
    for start in range(0, len(sample), TEXTS_PER_STEP):
        yield start / len(sample)
        scores.append(detector.measure(sample[start : start + TEXTS_PER_STEP]))
    save_arrays(folder, scores=np.concatenate(scores))
