"""Six readability formulas. Syllables come from a hyphenation dictionary, which needs no download."""

import math
from collections import Counter
from functools import lru_cache

import pyphen

_HYPHENATION = pyphen.Pyphen(lang="en_US")
MAX_WORD_LENGTH = 50


@lru_cache(maxsize=100_000)
def syllables(word: str) -> int:
    return len(_HYPHENATION.positions(word[:MAX_WORD_LENGTH])) + 1


def readability(bare: Counter[str], sentences: int) -> list[float]:
    """In the order of `names.READABILITY`. A text without words has none."""
    if not (words := bare.total()):
        return [math.nan] * 6
    per_sentence = words / (sentences := max(sentences, 1))
    beats = sum(syllables(word) * count for word, count in bare.items()) / words
    letters = sum(len(word) * count for word, count in bare.items()) / words
    hard = sum(count for word, count in bare.items() if syllables(word) >= 3)
    return [
        206.835 - 1.015 * per_sentence - 84.6 * beats,
        0.39 * per_sentence + 11.8 * beats - 15.59,
        0.4 * (per_sentence + 100 * hard / words),
        1.043 * math.sqrt(30 * hard / sentences) + 3.1291,
        4.71 * letters + 0.5 * per_sentence - 21.43,
        5.88 * letters - 29.6 / per_sentence - 15.8,
    ]
