"""Plain-text operations that cleaning, grouping and generation share."""

import re
import unicodedata
from itertools import pairwise

_WORD = re.compile(r"\w+")
_WORD_OR_MARK = re.compile(r"\w+(?:['\u2019]\w+)*|\S")
_SENTENCE_END = re.compile(r"""[.!?]+["')\]]*(?=\s+["'(\[]?[^\sa-z]|\s*$)""")
# A full stop after these is no sentence end: initials, list numbers, titles, "U.S." and the like.
_ABBREVIATION = re.compile(r"(?:\b(?:[A-Za-z]|Mrs?|Ms|Drs?|Prof|St|Jr|Sr|vs|No|Gen|Sen|Inc)|(?:^|[.:!?] )\d{1,2})$")
_PREAMBLE = re.compile(
    r"\W{0,20}(?:(?:sure|certainly|of course)[,!.]\s{0,5})?"
    r"(?:here(?:'s| is)\b|[^\n:.]{0,100}\b(?:paragraph|version|rewrit|paraphras|rephras|revis))[^\n:]{0,160}:\s*",
    re.IGNORECASE,
)


def words(text: str) -> list[str]:
    """Return the words of a text, without case or punctuation."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def word_spans(text: str) -> list[tuple[int, int]]:
    """Return where each word, with any apostrophe in it, and each mark of punctuation starts and ends."""
    return [match.span() for match in _WORD_OR_MARK.finditer(text)]


def sentence_ends(text: str) -> list[int]:
    """Return the offset just past the end of each sentence.

    >>> sentence_ends("Ask Dr. Lee. She knows! But")
    [12, 23]
    """
    return [
        match.end()
        for match in _SENTENCE_END.finditer(text)
        if match.end() == len(text) or not _ABBREVIATION.search(text, max(0, match.start() - 5), match.start())
    ]


def sentences(text: str) -> list[str]:
    """Split a text into sentences, keeping any unfinished one at its end."""
    ends = [0, *sentence_ends(text), len(text)]
    return [sentence for start, end in pairwise(ends) if (sentence := text[start:end].strip())]


def whole_sentences(text: str) -> str:
    """Return the text up to its last sentence end, or nothing if it has none."""
    return text[: max(sentence_ends(text), default=0)]


def without_preamble(text: str) -> str:
    """Remove an opening such as "Sure! Here is the rewritten paragraph:"."""
    match = _PREAMBLE.match(text) if ":" in text[:300] else None
    return text[match.end() :] if match else text
