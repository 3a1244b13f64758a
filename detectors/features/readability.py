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


def readability(word_counts: Counter[str], sentences: int) -> list[float]:
    """Return the six indices in the order of `names.READABILITY`. They are NaN for a text without words."""
    words = word_counts.total()
    if not words:
        return [math.nan] * 6
    sentences = max(sentences, 1)
    words_per_sentence = words / sentences
    syllables_per_word = sum(syllables(word) * count for word, count in word_counts.items()) / words
    letters_per_word = sum(len(word) * count for word, count in word_counts.items()) / words
    polysyllables = sum(count for word, count in word_counts.items() if syllables(word) >= 3)
    return [
        206.835 - 1.015 * words_per_sentence - 84.6 * syllables_per_word,
        0.39 * words_per_sentence + 11.8 * syllables_per_word - 15.59,
        0.4 * (words_per_sentence + 100 * polysyllables / words),
        1.043 * math.sqrt(30 * polysyllables / sentences) + 3.1291,
        4.71 * letters_per_word + 0.5 * words_per_sentence - 21.43,
        5.88 * letters_per_word - 29.6 / words_per_sentence - 15.8,
    ]
