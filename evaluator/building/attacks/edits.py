"""The attacks that need no model. Each takes a cleaned text and a seeded generator, and edits at RAID's rate."""

import math
import re
from collections.abc import Callable, Iterable
from itertools import accumulate
from random import Random

from breame.spelling import american_spelling_exists, get_british_spelling

from evaluator.data.prose import HOMOGLYPHS, sentence_ends, split_words

WORD = re.compile(r"[A-Za-z]+(?:'[a-z]+)?")
_WORD_IN_ANY_SCRIPT = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
Edit = tuple[tuple[int, int], str]

_LOOKALIKES = str.maketrans(HOMOGLYPHS)


def apply(text: str, edits: Iterable[Edit]) -> str:
    """Replace spans that do not overlap."""
    parts = []
    done = 0
    for (start, end), replacement in sorted(edits):
        parts += [text[done:start], replacement]
        done = end
    return "".join([*parts, text[done:]])


def cased_like(original: str, word: str) -> str:
    """Return `word` in capitals, capitalised or as it is, to match the word that it replaces."""
    if len(original) > 1 and original.isupper():
        return word.upper()
    return word.capitalize() if original[0].isupper() else word


def _edit_share(text: str, random: Random, pattern: re.Pattern[str], share: float, change: Callable[[str], str]) -> str:
    """Apply `change` to a random share of the pattern's matches."""
    matches = list(pattern.finditer(text))
    chosen = random.sample(matches, math.ceil(share * len(matches)))
    return apply(text, ((match.span(), change(match[0])) for match in chosen))


def homoglyph(text: str, random: Random) -> str:
    """Replace Latin letters with Cyrillic and Greek ones that look the same."""
    return text.translate(_LOOKALIKES)


def zero_width_space(text: str, random: Random) -> str:
    """Put an invisible space after every character."""
    return "".join(f"{character}\N{ZERO WIDTH SPACE}" for character in text)


def whitespace(text: str, random: Random) -> str:
    """Add one space for every five words, at random gaps between them."""
    words = split_words(text)
    gaps = list(accumulate(map(len, words[:-1]))) or [len(text)]
    return apply(text, (((gap, gap), " ") for gap in random.choices(gaps, k=math.ceil(0.2 * len(words)))))


def upper_lower(text: str, random: Random) -> str:
    """Swap the case of the first letter of 5% of the words."""
    return _edit_share(text, random, _WORD_IN_ANY_SCRIPT, 0.05, lambda word: word[0].swapcase() + word[1:])


def number(text: str, random: Random) -> str:
    """Randomise the digits of half of the numbers."""

    def randomised(digits: str) -> str:
        return re.sub(r"\d", lambda _: str(random.randrange(10)), digits)

    return _edit_share(text, random, re.compile(r"\d+(?:[.,]\d+)*"), 0.5, randomised)


def article_deletion(text: str, random: Random) -> str:
    """Delete half of the articles."""
    return _edit_share(text, random, re.compile(r"(?<!\S)(?:[Aa]n?|[Tt]he) "), 0.5, lambda _: "")


def insert_paragraphs(text: str, random: Random, language: str = "") -> str:
    """Start a new paragraph at half of the breaks between sentences."""
    ends = [end for end in sentence_ends(text, language) if text[end:].strip()]
    chosen = random.sample(ends, math.ceil(len(ends) / 2))
    return apply(text, (((end, end + 1 if text[end] == " " else end), "\n\n") for end in chosen))


def alternative_spelling(text: str, random: Random) -> str:
    """Replace American spellings with British ones."""
    american = (match for match in WORD.finditer(text) if american_spelling_exists(match[0].lower()))
    return apply(text, ((m.span(), cased_like(m[0], get_british_spelling(m[0].lower()))) for m in american))


EDITS: dict[str, Callable[[str, Random], str]] = {
    edit.__name__: edit
    for edit in (
        homoglyph,
        zero_width_space,
        whitespace,
        upper_lower,
        number,
        article_deletion,
        insert_paragraphs,
        alternative_spelling,
    )
}
