"""Any feature set with any estimator."""

import pkgutil
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detectors.examples import Examples, Training
from detectors.features.estimators import ESTIMATORS, standardised
from detectors.passes import Features, PassCache
from detectors.protocol import Evidence, UsesBackbone
from detectors.storage import load_arrays, save_arrays

EXTRACTORS = {
    "classical": "detectors.features.classical:Classical",
    "stylometric": "detectors.features.stylometric:Stylometric",
    "embedding": "detectors.features.embedding:Embedding",
}
TEXTS_PER_STEP = 128


def load_extractor(features: str, **model_options: Any) -> Any:
    """Build a feature set's extractor. It is imported only now, since the classical one needs no torch or spaCy."""
    return pkgutil.resolve_name(EXTRACTORS[features])(**model_options)


def _features(extractor: Any, texts: list[str]) -> Features:
    table = extractor(texts)
    return Features(table, extractor.truncated)


class FeatureDetector(UsesBackbone):
    """Scores a text by extracting its features, standardising them and passing them to a fitted estimator."""

    truncated = 0

    def __init__(self, folder: str, features: str, estimator: str, **model_options: Any) -> None:
        self.arrays = load_arrays(folder)
        self.estimator = ESTIMATORS[estimator](self.arrays)
        self.scale = "probability" if estimator == "rf" else "logit"
        self.backbone = load_extractor(features, **model_options)

    def __call__(self, texts: list[str]) -> list[float]:
        return self.score_features(*self.extract(texts)) if texts else []

    def extract(self, texts: list[str]) -> Features:
        return _features(self.backbone, texts)

    def score_features(self, table: ArrayLike, truncated: int) -> list[float]:
        self.truncated = truncated
        return self.estimator(standardised(np.asarray(table), self.arrays)).tolist()

    def explain(self, text: str) -> Evidence:
        table = self.backbone([text])
        base, values = self.estimator.shap(standardised(table, self.arrays)[0])
        return Evidence(base, [(column, column, value, table[0, column]) for column, value in enumerate(values)])


def train(
    examples: Examples,
    folder: str,
    seed: int,
    features: str,
    estimator: str,
    models: list[str] | None = None,
    passes: str | None = None,
    **settings: Any,
) -> Training:
    """Extract the training texts' features, fit the estimator to them, and save its arrays."""
    from detectors.features.fitting import fit

    extractor = load_extractor(features, models=models, precision="fastest") if models else load_extractor(features)
    texts = examples.train.texts
    tables = []
    for start in range(0, len(texts), TEXTS_PER_STEP):
        step = texts[start : start + TEXTS_PER_STEP]
        tables.append(PassCache(passes).features(step, extractor.precision, partial(_features, extractor)).table)
        yield 0.95 * min(1, (start + TEXTS_PER_STEP) / len(texts))
    save_arrays(folder, **fit(estimator, np.concatenate(tables), examples.train.labels, seed, **settings))
