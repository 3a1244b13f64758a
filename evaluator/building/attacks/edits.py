"""The attacks that need no model. Each takes a cleaned text and a seeded generator, and edits at RAID's rate."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from random import Random

from breame.spelling import american_spelling_exists, get_british_spelling

from evaluator.data.prose import sentence_ends

WORD = re.compile(r"[A-Za-z]+(?:'[a-z]+)?")
Edit = tuple[tuple[int, int], str]

_CYRILLIC = {"a": "A", "c": "ES", "e": "IE", "i": "BYELORUSSIAN-UKRAINIAN I", "o": "O", "p": "ER", "x": "HA", "y": "U"}
_CYRILLIC |= {letter.upper(): name for letter, name in _CYRILLIC.items() if letter != "y"}
_GREEK = {"B": "BETA", "H": "ETA", "K": "KAPPA", "M": "MU", "N": "NU", "T": "TAU", "Z": "ZETA"}
_LOOKALIKES = {
    ord(letter): unicodedata.lookup(f"{script} {'SMALL' if letter.islower() else 'CAPITAL'} LETTER {name}")
    for script, names in (("CYRILLIC", _CYRILLIC), ("GREEK", _GREEK))
    for letter, name in names.items()
}


def apply(text: str, edits: Iterable[Edit]) -> str:
    """Replace spans that do not overlap."""
    parts, done = [], 0
    for (start, end), replacement in sorted(edits):
        parts += [text[done:start], replacement]
        done = end
    return "".join([*parts, text[done:]])


def cased_like(model: str, word: str) -> str:
    if len(model) > 1 and model.isupper():
        return word.upper()
    return word.capitalize() if model[0].isupper() else word


def _edit_share(text: str, random: Random, pattern: re.Pattern[str], share: float, change: Callable[[str], str]) -> str:
    matches = list(pattern.finditer(text))
    return apply(text, ((m.span(), change(m[0])) for m in random.sample(matches, math.ceil(share * len(matches)))))


def homoglyph(text: str, random: Random) -> str:
    return text.translate(_LOOKALIKES)


def zero_width_space(text: str, random: Random) -> str:
    return "".join(f"{character}\N{ZERO WIDTH SPACE}" for character in text)


def whitespace(text: str, random: Random) -> str:
    gaps = [match.start() for match in re.finditer(" ", text)]
    return apply(text, (((gap, gap), " ") for gap in random.choices(gaps, k=math.ceil(0.2 * (len(gaps) + 1)))))


def upper_lower(text: str, random: Random) -> str:
    return _edit_share(text, random, WORD, 0.05, lambda word: word[0].swapcase() + word[1:])


def number(text: str, random: Random) -> str:
    def randomised(digits: str) -> str:
        return re.sub(r"\d", lambda _: str(random.randrange(10)), digits)

    return _edit_share(text, random, re.compile(r"\d+(?:[.,]\d+)*"), 0.5, randomised)


def article_deletion(text: str, random: Random) -> str:
    return _edit_share(text, random, re.compile(r"(?<!\S)(?:[Aa]n?|[Tt]he) "), 0.5, lambda _: "")


def insert_paragraphs(text: str, random: Random) -> str:
    ends = [end for end in sentence_ends(text) if end < len(text)]
    return apply(text, (((end, end + 1), "\n\n") for end in random.sample(ends, math.ceil(len(ends) / 2))))


def alternative_spelling(text: str, random: Random) -> str:
    american = (match for match in WORD.finditer(text) if american_spelling_exists(match[0].lower()))
    return apply(text, ((m.span(), cased_like(m[0], get_british_spelling(m[0].lower()))) for m in american))


EDITS: dict[str, Callable[[str, Random], str]] = {
    edit.__name__: edit
    for edit in (
        *(homoglyph, zero_width_space, whitespace, upper_lower),
        *(number, article_deletion, insert_paragraphs, alternative_spelling),
    )
}
