"""The 22 surface features."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

import numpy as np

from detectors.features.names import CLASSICAL

LEXICONS = {
    "hedging_density": ["maybe", "perhaps", "possibly", "probably", "might", "could", "seem", "appear"],
    "certainty_density": ["definitely", "certainly", "obviously", "clearly", "always", "never"],
    "connector_density": ["however", "therefore", "moreover", "furthermore", "additionally", "consequently"],
}

_SENTENCE_BREAK = re.compile(r"[.!?]+")
_BARE_WORD = re.compile(r"\w+")
_CONTRACTION = re.compile(r"['’](?:(?<=n.)t|ll|re|ve|d|m)\b")  # noqa: RUF001


class Classical:
    def __call__(self, texts: list[str]) -> np.ndarray:
        rows = (surface(text, bare_words(text), LEXICONS) for text in texts)
        return np.array([[row[name] for name in CLASSICAL] for row in rows], dtype=float)


def bare_words(text: str) -> Counter[str]:
    """Lower-cased and without punctuation, which is how word lists are matched."""
    return Counter(_BARE_WORD.findall(text.lower()))


def sentences_of(text: str) -> list[str]:
    return [sentence for piece in _SENTENCE_BREAK.split(text) if (sentence := piece.strip())]


def surface(text: str, bare: Counter[str], lexicons: Mapping[str, Iterable[str]]) -> dict[str, float]:
    """Words are the text's case-sensitive pieces between spaces."""
    words = text.split()
    places: dict[str, list[int]] = {}
    for place, word in enumerate(words):
        places.setdefault(word, []).append(place)
    counts = list(map(len, places.values()))
    lengths = [len(sentence.split()) for sentence in sentences_of(text)]
    # Two occurrences have one gap, whose variance is zero.
    bursts = sum(_variance([b - a for a, b in pairwise(at)]) for at in places.values() if len(at) > 2)
    size, sentences, spread = len(words), len(lengths), _variance(lengths)
    return {
        "word_count": size,
        "char_count": len(text),
        "sentence_count": sentences,
        "avg_word_len": ratio(sum(map(len, words)), size),
        "avg_sentence_len": ratio(sum(lengths), sentences),
        "type_token_ratio": ratio(len(places), size),
        "hapax_ratio": ratio(counts.count(1), size),
        "comma_density": ratio(text.count(","), size),
        "period_density": ratio(text.count("."), size),
        "question_mark_ratio": ratio(text.count("?"), sentences),
        "exclamation_ratio": ratio(text.count("!"), sentences),
        "bigram_repetition": _repetition(words, 2),
        "trigram_repetition": _repetition(words, 3),
        "word_entropy": entropy(counts),
        "sentence_len_entropy": entropy(Counter(lengths).values()),
        "sentence_len_variance": spread,
        "sentence_len_std": math.sqrt(spread),
        "burstiness": ratio(bursts, len(counts) - counts.count(1)),
        **{name: ratio(sum(bare.get(word, 0) for word in listed), size) for name, listed in lexicons.items()},
        "contraction_ratio": ratio(len(_CONTRACTION.findall(text)), size),
    }


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def entropy(counts: Collection[int]) -> float:
    total = sum(counts)
    return math.log(total) - sum(n * math.log(n) for n in counts if n > 1) / total if total else 0.0


def _variance(values: list[int]) -> float:
    return ratio(len(values) * sum(v * v for v in values) - sum(values) ** 2, len(values) ** 2)


def _repetition(words: list[str], size: int) -> float:
    total = len(words) - size + 1
    return 1 - len(set(zip(*(words[i:] for i in range(size)), strict=False))) / total if total > 0 else 0.0
