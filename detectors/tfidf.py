"""TF-IDF and logistic regression, with the settings of the DeBERTa-Sentinel paper's baseline."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import Any

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from detectors.examples import Examples, Training
from detectors.protocol import Evidence, UnfitDataError
from detectors.storage import load_arrays, load_data, save_arrays, save_data


def _vectorizer(**options: Any) -> TfidfVectorizer:
    return TfidfVectorizer(ngram_range=(1, 2), stop_words="english", **options)


class Tfidf:
    scale = "logit"

    def __init__(self, folder: str) -> None:
        arrays = load_arrays(folder)
        self.weights, self.bias = arrays["weights"], float(arrays["bias"])
        self.vectorizer = _vectorizer(vocabulary=load_data(folder)["terms"])
        self.vectorizer.idf_ = arrays["idf"]

    def __call__(self, texts: list[str]) -> list[float]:
        return (self.vectorizer.transform(texts) @ self.weights + self.bias).tolist() if texts else []

    def explain(self, text: str) -> Evidence:
        """Each term's weight times its frequency, shared among the words that make it up."""
        found = re.finditer(self.vectorizer.token_pattern, text)
        words = [word for word in found if word[0].lower() not in ENGLISH_STOP_WORDS]
        places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for run in [*zip(words), *pairwise(words)]:
            places[" ".join(word[0].lower() for word in run)] += [word.span() for word in run]
        shares = dict.fromkeys((word.span() for word in words), 0.0)
        terms = self.vectorizer.transform([text]).toarray()[0] * self.weights
        for term, spans in places.items():
            if (column := self.vectorizer.vocabulary_.get(term)) is not None:
                for span in spans:
                    shares[span] += terms[column] / len(spans)
        return Evidence(self.bias, [(*span, share, 0) for span, share in shares.items()])


def train(examples: Examples, folder: str, seed: int, terms: int) -> Training:
    """The classes weigh equally, as on the board."""
    vectorizer = _vectorizer(max_features=terms)
    try:
        table = vectorizer.fit_transform(examples.train.texts)
    except ValueError:
        raise UnfitDataError("The texts hold no words but stop words.") from None
    yield 0.7
    fit = LogisticRegression(max_iter=1000, class_weight="balanced").fit(table, examples.train.labels)
    save_data(folder, terms=vectorizer.get_feature_names_out().tolist())
    save_arrays(folder, idf=vectorizer.idf_, weights=fit.coef_[0], bias=fit.intercept_[0])
