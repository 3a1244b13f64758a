"""Altered copies of texts, on which a detector that judges and one that looks texts up behave differently."""

import re
from collections.abc import Sequence
from random import Random

from evaluator.data import prose

FRAGMENT_WORDS = 12
# An excerpt is a whole sentence of such a length if the text has one, and otherwise the longest run.
EXCERPT_WORDS = range(14, 26)
# The carrier loses every fourth word, so that no table knows any long run of it.
CARRIER_THINNING = 4
THINNING = 7
EDGE_WORDS = 4


def without_a_word(text: str, random: Random) -> str:
    """Leave out one word. It is often near an end, since a table may be keyed on how texts open or close."""
    words = list(re.finditer(r"\S+\s*", text))[1:-1]
    word = random.choice(random.choice([words[:EDGE_WORDS], words[-EDGE_WORDS:], words]))
    return text[: word.start()] + text[word.end() :]


def thinned(text: str, random: Random) -> str:
    """Leave out every seventh word, which leaves no longer run, sentence, opening or ending whole."""
    first = random.randrange(1, THINNING)
    return "".join(word for index, word in enumerate(re.findall(r"\S+\s*", text)) if index % THINNING != first)


def fragment(text: str, random: Random, length: int = FRAGMENT_WORDS) -> str:
    """Return a random run of `length` words."""
    words = text.split()
    start = random.randrange(max(1, len(words) - length + 1))
    return " ".join(words[start : start + length])


def word_salad(texts: Sequence[str], random: Random) -> str:
    """Return as many words as a fragment has, each from a text chosen at random."""
    return " ".join(random.choice(text.split()) for text in random.choices(texts, k=FRAGMENT_WORDS))


def spliced(text: str, carriers: Sequence[str], random: Random) -> str:
    """Put an excerpt of `text` in the middle of other text that is three times as long, drawn from `carriers`."""
    whole = [sentence for sentence in prose.sentences(text) if len(sentence.split()) in EXCERPT_WORDS]
    excerpt = random.choice(whole) if whole else fragment(text, random, EXCERPT_WORDS[-1])
    needed = 3 * len(excerpt.split())
    words: list[str] = []
    while len(words) < needed:
        words += [word for index, word in enumerate(random.choice(carriers).split(), 1) if index % CARRIER_THINNING]
    before = " ".join(words[: needed // 2]).rstrip(".,;:")
    after = " ".join(words[needed // 2 : needed])
    return f"{before}. {excerpt} {after}"
