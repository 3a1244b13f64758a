"""TF-IDF and logistic regression, with the settings of the DeBERTa-Sentinel paper's baseline."""

import json
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


class Tfidf:
    """Fits itself to `train`, a JSON file of `texts` and `labels`. The classes weigh equally, as on the board."""

    scale = "logit"

    def __init__(self, train: str) -> None:
        examples = json.loads(Path(train).read_bytes())
        self.pipeline = make_pipeline(
            TfidfVectorizer(max_features=10_000, ngram_range=(1, 2), stop_words="english"),
            LogisticRegression(max_iter=1000, class_weight="balanced"),
        ).fit(examples["texts"], examples["labels"])

    def __call__(self, texts: list[str]) -> list[float]:
        return self.pipeline.decision_function(texts).tolist() if texts else []
