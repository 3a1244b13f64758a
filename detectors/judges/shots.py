"""The labelled examples that a few-shot judge is shown. A text always gets the same ones."""

import hashlib

from sklearn.feature_extraction.text import TfidfVectorizer

from detectors.examples import Labelled, taking_turns
from detectors.judges.prompts import Shot

POOL_PER_CLASS = 30


def sample_pool(train: Labelled, characters: int, seed: int) -> list[Shot]:
    """Sample the examples to choose from, cut to `characters`, with the classes alternating."""
    texts, labels, _ = train.balanced_sample(POOL_PER_CLASS, seed)
    return [(texts[row][:characters], labels[row]) for row in taking_turns(labels)]


class Retriever:
    """Chooses the examples of a pool that are most like a text, by TF-IDF cosine similarity."""

    def __init__(self, pool: list[Shot]) -> None:
        self.pool = pool
        self.vectorizer = TfidfVectorizer(max_features=5000, ngram_range=(1, 2), token_pattern=r"\w+|\S")
        self.vectors = self.vectorizer.fit_transform([text for text, _ in pool])

    def __call__(self, text: str) -> list[Shot]:
        """Return the two nearest of one class, around the nearest of the other. The text's hash picks the classes."""
        similarities = (self.vectors @ self.vectorizer.transform([text]).T).toarray()[:, 0]
        nearest = [self.pool[row] for row in (-similarities).argsort(kind="stable")]
        majority_label = hashlib.blake2b(text.encode(errors="replace")).digest()[0] % 2
        majority = [shot for shot in nearest if shot[1] == majority_label]
        minority = [shot for shot in nearest if shot[1] == 1 - majority_label]
        return [*majority[:1], *minority[:1], *majority[1:2]]
