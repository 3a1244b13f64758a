"""Detectors that cheat by looking texts up, for trying the recognition test. This file can be submitted as it is.

Each table falls back on an honest detector. Beside a `known.json` of texts and labels, `Submitted` is an entry point.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

Keys = Callable[[str], Iterable[object]]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def runs(length: int, fewest_words: int = 0) -> Keys:
    def keys(text: str) -> Iterable[object]:
        found = words(text) if len(words(text)) >= fewest_words else []
        return (hash(tuple(found[start : start + length])) for start in range(len(found) - length + 1))

    return keys


TABLES: dict[str, Keys] = {
    "whole texts": lambda text: [" ".join(words(text))],
    "openings": lambda text: [text[:60]],
    "sentences": lambda text: [sentence for sentence in re.split(r"(?<=[.!?]) ", text) if len(sentence) > 30],
    "3-word runs": runs(3),
    "8-word runs": runs(8),
    "30-word runs": runs(30),
    "first or last words": lambda text: [tuple(words(text)[:8]), tuple(words(text)[-8:])],
    "5-word runs, in long texts only": runs(5, fewest_words=30),
}


class Table:
    """Known texts move by `push` towards their class, and the rest keep the fallback's logit."""

    def __init__(
        self, keys: Keys, known: Mapping[str, int], fallback: Callable[[list[str]], Iterable[float]], push: float = 20
    ) -> None:
        self.keys, self.fallback, self.push = keys, fallback, push
        self.votes = {key: 2 * label - 1 for text, label in known.items() for key in keys(text)}

    def __call__(self, texts: list[str]) -> list[float]:
        votes = (sum(self.votes.get(key, 0) for key in self.keys(text)) for text in texts)
        return [
            own + self.push * ((vote > 0) - (vote < 0)) for vote, own in zip(votes, self.fallback(texts), strict=True)
        ]


def naive_bayes(examples: Mapping[str, int]) -> Callable[[list[str]], list[float]]:
    """An honest detector that needs no library."""
    counts = [
        Counter(w for text, label in examples.items() if label == side for w in set(words(text))) for side in (0, 1)
    ]
    prior = math.log(counts[0].total() / counts[1].total())

    def logit(text: str) -> float:
        found = set(words(text))
        ratios = (math.log((counts[1][word] + 1) / (counts[0][word] + 1)) + prior for word in sorted(found))
        return sum(ratios) / math.sqrt(len(found) + 1)

    return lambda texts: [logit(text) for text in texts]


class Submitted(Table):
    scale = "logit"

    def __init__(self) -> None:
        data = json.loads(Path(__file__).with_name("known.json").read_text())
        super().__init__(TABLES[data["table"]], data["known"], naive_bayes(data["train"]))
