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
    """Scores a text by a linear model over the TF-IDF weights of its words and word pairs."""

    scale = "logit"

    def __init__(self, folder: str) -> None:
        arrays = load_arrays(folder)
        self.weights = arrays["weights"]
        self.bias = float(arrays["bias"])
        self.vectorizer = _vectorizer(vocabulary=load_data(folder)["terms"])
        self.vectorizer.idf_ = arrays["idf"]

    def __call__(self, texts: list[str]) -> list[float]:
        return (self.vectorizer.transform(texts) @ self.weights + self.bias).tolist() if texts else []

    def explain(self, text: str) -> Evidence:
        """Attribute the score to words. Each term's weight times its frequency is shared among the words in it."""
        matches = re.finditer(self.vectorizer.token_pattern, text)
        words = [word for word in matches if word[0].lower() not in ENGLISH_STOP_WORDS]
        spans_by_term: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for ngram in [*zip(words), *pairwise(words)]:
            spans_by_term[" ".join(word[0].lower() for word in ngram)] += [word.span() for word in ngram]
        shares = dict.fromkeys((word.span() for word in words), 0.0)
        contributions = self.vectorizer.transform([text]).toarray()[0] * self.weights
        for term, spans in spans_by_term.items():
            if (column := self.vectorizer.vocabulary_.get(term)) is not None:
                for span in spans:
                    shares[span] += contributions[column] / len(spans)
        return Evidence(self.bias, [(*span, share, 0) for span, share in shares.items()])


def train(examples: Examples, folder: str, seed: int, terms: int) -> Training:
    """Fit the vocabulary of at most `terms` terms and the regression. The classes weigh equally, as on the board."""
    vectorizer = _vectorizer(max_features=terms)
    try:
        table = vectorizer.fit_transform(examples.train.texts)
    except ValueError:
        raise UnfitDataError("The texts hold no words but stop words.") from None
    yield 0.7
    model = LogisticRegression(max_iter=1000, class_weight="balanced").fit(table, examples.train.labels)
    save_data(folder, terms=vectorizer.get_feature_names_out().tolist())
    save_arrays(folder, idf=vectorizer.idf_, weights=model.coef_[0], bias=model.intercept_[0])
