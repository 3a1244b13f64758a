"""A text cut into passages that are like the ones that the board's detectors were measured on."""

import math
from collections import Counter
from itertools import pairwise

from evaluator.building import cleaning
from evaluator.data import prose
from evaluator.release.manifest import Manifest

# Most of a release's texts are no longer than this, and it fits in any encoder.
PASSAGE_WORDS = 200
# A cut moves by up to this many words to fall between two sentences.
MAX_SHIFT = 25

_FORMATTING_RULES = [rule.name for rule in cleaning.RULES if not rule.removes_prose]


def passages_of(text: str, manifest: Manifest) -> list[str]:
    """Return a text's passages, with its formatting made plain unless the release's own texts are raw.

    Detectors react to line breaks and curly quotes, so a text that kept them could not be set against ones without.
    """
    if not all(suite.raw for suite in manifest.suites):
        text = cleaning.apply_rules(text, _FORMATTING_RULES).strip() or text
    return cut(text)


def cut(text: str) -> list[str]:
    """Cut a text into passages of about equal length, between sentences where it can. No word is left out."""
    words = prose.split_words(text)
    count = math.ceil(len(words) / PASSAGE_WORDS)
    sentence_ends = prose.count_words_before(text, prose.sentence_ends(text))
    cuts = []
    for number in range(1, count):
        even = number * len(words) // count
        nearest = min(sentence_ends, key=lambda end: abs(end - even), default=even)
        cuts.append(nearest if abs(nearest - even) <= MAX_SHIFT else even)
    return ["".join(words[start:end]).strip() for start, end in pairwise([0, *cuts, len(words)])]


def main_language(languages: list[str]) -> str:
    """Return the language of more than half of the passages, or "" if there is none.

    >>> main_language(["en", "de", "en"]), main_language(["en", "de"])
    ('en', '')
    """
    ((language, count),) = Counter(languages).most_common(1)
    return language if 2 * count > len(languages) else ""
