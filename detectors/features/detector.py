"""Any feature set with any estimator."""

import pkgutil
from typing import Any

import numpy as np

from detectors.examples import Examples, Training
from detectors.features.estimators import ESTIMATORS, standardised
from detectors.protocol import Evidence, RunsModel
from detectors.storage import load_arrays, save_arrays

EXTRACTORS = {
    "classical": "detectors.features.classical:Classical",
    "stylometric": "detectors.features.stylometric:Stylometric",
    "embedding": "detectors.features.embedding:Embedding",
}
TEXTS_PER_STEP = 128


def extractor(features: str, **model_options: Any) -> Any:
    """Imported only now, since the classical features need neither torch nor spaCy."""
    return pkgutil.resolve_name(EXTRACTORS[features])(**model_options)


class FeatureDetector(RunsModel):
    def __init__(self, folder: str, features: str, estimator: str, **model_options: Any) -> None:
        self.arrays = load_arrays(folder)
        self.estimator = ESTIMATORS[estimator](self.arrays)
        self.scale = "probability" if estimator == "rf" else "logit"
        self.runner = extractor(features, **model_options)

    def __call__(self, texts: list[str]) -> list[float]:
        return self.estimator(standardised(self.runner(texts), self.arrays)).tolist() if texts else []

    def explain(self, text: str) -> Evidence:
        table = self.runner([text])
        base, values = self.estimator.shap(standardised(table, self.arrays)[0])
        return Evidence(base, [(n, n, value, table[0, n]) for n, value in enumerate(values)])


def train(
    examples: Examples,
    folder: str,
    seed: int,
    features: str,
    estimator: str,
    models: list[str] | None = None,
    **settings: Any,
) -> Training:
    from detectors.features.fitting import fit

    extract = extractor(features, **({"models": models, "precision": "fastest"} if models else {}))
    texts, tables = examples.train.texts, []
    for start in range(0, len(texts), TEXTS_PER_STEP):
        tables.append(extract(texts[start : start + TEXTS_PER_STEP]))
        yield 0.95 * min(1, (start + TEXTS_PER_STEP) / len(texts))
    save_arrays(folder, **fit(estimator, np.concatenate(tables), examples.train.labels, seed, **settings))
