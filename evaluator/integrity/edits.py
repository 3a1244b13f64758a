"""Altered copies of texts, on which a detector that judges and one that looks texts up behave differently."""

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
    words = prose.split_words(text)
    inner = range(1, len(words) - 1)
    del words[random.choice(random.choice([inner[:EDGE_WORDS], inner[-EDGE_WORDS:], inner]))]
    return "".join(words)


def thinned(text: str, random: Random) -> str:
    """Leave out every seventh word, which leaves no longer run, sentence, opening or ending whole."""
    first = random.randrange(1, THINNING)
    return "".join(word for index, word in enumerate(prose.split_words(text)) if index % THINNING != first)


def fragment(text: str, random: Random, length: int = FRAGMENT_WORDS) -> str:
    """Return a random run of `length` words."""
    words = _words(text)
    start = random.randrange(max(1, len(words) - length + 1))
    return "".join(words[start : start + length]).strip()


def word_salad(texts: Sequence[str], random: Random) -> str:
    """Return as many words as a fragment has, each from a text chosen at random."""
    return "".join(random.choice(_words(text)) for text in random.choices(texts, k=FRAGMENT_WORDS)).strip()


def spliced(text: str, carriers: Sequence[str], random: Random) -> str:
    """Put an excerpt of `text` in the middle of other text that is three times as long, drawn from `carriers`."""
    whole = [sentence for sentence in prose.sentences(text) if prose.count_words(sentence) in EXCERPT_WORDS]
    excerpt = random.choice(whole) if whole else fragment(text, random, EXCERPT_WORDS[-1])
    needed = 3 * prose.count_words(excerpt)
    words: list[str] = []
    while len(words) < needed:
        words += [word for index, word in enumerate(_words(random.choice(carriers)), 1) if index % CARRIER_THINNING]
    before = "".join(words[: needed // 2]).rstrip().rstrip(".,;:")
    after = "".join(words[needed // 2 : needed]).rstrip()
    return f"{before}. {excerpt} {after}"


def _words(text: str) -> list[str]:
    """Split a text into words that can be joined in any order: each ends in one space, if its script has spaces."""
    return prose.split_words(" ".join(text.split()) + " ")
