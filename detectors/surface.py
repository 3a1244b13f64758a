"""Counts and ratios of a text's words and sentences, which several families of detectors read."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

_SENTENCE_BREAK = re.compile(r"[.!?]+")
_BARE_WORD = re.compile(r"\w+")
_CONTRACTION = re.compile(r"['’](?:(?<=n.)t|ll|re|ve|d|m)\b")  # noqa: RUF001


def bare_words(text: str) -> Counter[str]:
    """Count a text's words in lower case and without punctuation, which is how lexicons are matched."""
    return Counter(_BARE_WORD.findall(text.lower()))


def sentences_of(text: str) -> list[str]:
    pieces = (piece.strip() for piece in _SENTENCE_BREAK.split(text))
    return [piece for piece in pieces if piece]


def surface_features(text: str, bare_counts: Counter[str], lexicons: Mapping[str, Iterable[str]]) -> dict[str, float]:
    """Compute a text's surface features by name. Words are its case-sensitive pieces between spaces."""
    words = text.split()
    positions_by_word: dict[str, list[int]] = {}
    for position, word in enumerate(words):
        positions_by_word.setdefault(word, []).append(position)
    counts = list(map(len, positions_by_word.values()))
    sentence_lengths = [len(sentence.split()) for sentence in sentences_of(text)]
    # Two occurrences have one gap, whose variance is zero.
    gap_variances = sum(
        _variance([b - a for a, b in pairwise(positions)])
        for positions in positions_by_word.values()
        if len(positions) > 2
    )
    word_count = len(words)
    sentence_count = len(sentence_lengths)
    length_variance = _variance(sentence_lengths)
    features: dict[str, float] = {
        "word_count": word_count,
        "char_count": len(text),
        "sentence_count": sentence_count,
        "avg_word_len": ratio(sum(map(len, words)), word_count),
        "avg_sentence_len": ratio(sum(sentence_lengths), sentence_count),
        "type_token_ratio": ratio(len(positions_by_word), word_count),
        "hapax_ratio": ratio(counts.count(1), word_count),
        "comma_density": ratio(text.count(","), word_count),
        "period_density": ratio(text.count("."), word_count),
        "question_mark_ratio": ratio(text.count("?"), sentence_count),
        "exclamation_ratio": ratio(text.count("!"), sentence_count),
        "bigram_repetition": _repetition(words, 2),
        "trigram_repetition": _repetition(words, 3),
        "word_entropy": entropy(counts),
        "sentence_len_entropy": entropy(Counter(sentence_lengths).values()),
        "sentence_len_variance": length_variance,
        "sentence_len_std": math.sqrt(length_variance),
        "burstiness": ratio(gap_variances, len(counts) - counts.count(1)),
        "contraction_ratio": ratio(len(_CONTRACTION.findall(text)), word_count),
    }
    for name, lexicon in lexicons.items():
        features[name] = ratio(sum(bare_counts.get(word, 0) for word in lexicon), word_count)
    return features


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def entropy(counts: Collection[int]) -> float:
    total = sum(counts)
    return math.log(total) - sum(n * math.log(n) for n in counts if n > 1) / total if total else 0.0


def _variance(values: list[int]) -> float:
    return ratio(len(values) * sum(v * v for v in values) - sum(values) ** 2, len(values) ** 2)


def _repetition(words: list[str], n: int) -> float:
    """Return the share of n-grams that repeat an earlier one."""
    total = len(words) - n + 1
    if total <= 0:
        return 0.0
    distinct = set(zip(*(words[offset:] for offset in range(n)), strict=False))
    return 1 - len(distinct) / total
