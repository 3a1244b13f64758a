"""The labelled examples that a few-shot judge is shown. A text always gets the same ones."""

import hashlib

from sklearn.feature_extraction.text import TfidfVectorizer

from detectors.examples import Labelled, taking_turns
from detectors.judges.prompts import Shot

POOL_PER_CLASS = 30


def pool_of(train: Labelled, characters: int, seed: int) -> list[Shot]:
    texts, labels, _ = train.balanced_sample(POOL_PER_CLASS, seed)
    return [(texts[row][:characters], labels[row]) for row in taking_turns(labels)]


class Retriever:
    def __init__(self, pool: list[Shot]) -> None:
        self.pool = pool
        self.vectorizer = TfidfVectorizer(max_features=5000, ngram_range=(1, 2), token_pattern=r"\w+|\S")
        self.vectors = self.vectorizer.fit_transform([text for text, _ in pool])

    def __call__(self, text: str) -> list[Shot]:
        """The two nearest of one class, around the nearest of the other. A hash of the text picks the classes."""
        nearness = (self.vectors @ self.vectorizer.transform([text]).T).toarray()[:, 0]
        nearest = [self.pool[row] for row in (-nearness).argsort(kind="stable")]
        twice = hashlib.blake2b(text.encode(errors="replace")).digest()[0] % 2
        same, other = ([shot for shot in nearest if shot[1] == label] for label in (twice, 1 - twice))
        return [*same[:1], *other[:1], *same[1:2]]
