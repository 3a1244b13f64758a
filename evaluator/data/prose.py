"""Words and sentences in any script.

Sentences come from sentencex. Words are what white space separates, except in the scripts that are written without
it, where they come from ICU's dictionaries.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, pairwise

import regex
import sentencex
from icu4py.breakers import WordBreaker

_CYRILLIC = {"a": "A", "c": "ES", "e": "IE", "i": "BYELORUSSIAN-UKRAINIAN I", "o": "O", "p": "ER", "x": "HA", "y": "U"}
_CYRILLIC |= {letter.upper(): name for letter, name in _CYRILLIC.items() if letter != "y"}
_GREEK = {"B": "BETA", "H": "ETA", "K": "KAPPA", "M": "MU", "N": "NU", "T": "TAU", "Z": "ZETA"}
# Latin letters, each with a Cyrillic or Greek one that looks the same.
HOMOGLYPHS = {
    letter: unicodedata.lookup(f"{script} {'SMALL' if letter.islower() else 'CAPITAL'} LETTER {name}")
    for script, names in (("CYRILLIC", _CYRILLIC), ("GREEK", _GREEK))
    for letter, name in names.items()
}
# Case is folded before these apply, so that a word in capitals and in lower case come out the same.
_TO_LATIN = str.maketrans(
    {other.lower(): latin.lower() for latin, other in HOMOGLYPHS.items()}
    | dict(zip("\u0432\u043d\u043a\u043c\u0442\u0455\u0458\u03b1\u03b5\u03b9\u03bf\u03c1", "bhkmtsjaeiop", strict=True))
)
_FOREIGN_LETTERS = re.compile(r"[\u0370-\u04ff]+")

# Chinese, Japanese, and the scripts of Thai, Lao, Khmer and Burmese.
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}]")
_MAY_BE_UNSPACED = re.compile("[\u0e00-\u1aaf\u2e80-\U0003ffff]")
CJK = "\u3040-\u30ff\u3400-\u9fff"  # as ranges, for a pattern
_CJK_RUN = re.compile(f"[{CJK}]+")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_NOT_LETTERS = regex.compile(r"[\p{P}\p{S}\p{Z}\p{C}\p{Default_Ignorable_Code_Point}]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")
_WORD_OR_MARK = regex.compile(r"\w+(?:['\u2019]\w+)*|\S")
_SPACED_WORD = re.compile(r"\S+")

_CLOSERS = r"""[\p{Pe}\p{Pf}\p{Pi}"']*"""
_FINISHED = regex.compile(rf"(?r)[\p{{Sentence_Terminal}}\u037e\u0f0d\u2026]{_CLOSERS}")
# Thai and Lao have no mark for the end of a sentence, which a space stands for.
_THAI = "[\u0e01-\u0eff]"
_THAI_RUN = re.compile(f"{_THAI}+")
_THAI_END = re.compile(rf"{_THAI}{{12}}(?=\s+{_THAI}{{4}})")
# In a text that ends its sentences with one of these, a full stop only abbreviates.
_OWN_FULL_STOP = re.compile("[\u0964\u06d4\u104b\u17d4]")
# What sentencex takes for a sentence's end, and is not: a list's number, or an Arabic or Hebrew initial.
_FALSE_END = regex.compile(r"(?r)(?:(?:^|[.:!?]\s+|\n)\d{1,2}|(?:^|\s)[\p{Arabic}\p{Hebrew}])\.")
# sentencex's time grows with the square of a stretch that has no spaces, so a long one is handed over in parts.
_PART = re.compile(r".{3000}.*?[\u3002\uff01\uff1f](?=\w)|.+", re.DOTALL)
_ORDINAL = regex.compile(r"(?r)\s\d{1,2}\.")
_WRITE_ORDINALS_WITH_A_STOP = {"cs", "da", "de", "et", "fi", "hr", "hu", "lv", "nb", "no", "pl", "sk", "sl", "sr", "tr"}


def primary_language(language: str) -> str:
    """Return a language tag without its script or region: "zh" for "zh-Hans"."""
    return language.replace("_", "-").partition("-")[0].lower()


def visible(text: str) -> str:
    """Return the text without its invisible characters, such as zero-width spaces."""
    return text if text.isascii() else _INVISIBLE.sub("", text)


def split_words(text: str) -> list[str]:
    """Cut a text before each word but the first. Punctuation and spaces stay attached, so no character is lost.

    >>> split_words("Well, yes.")
    ['Well, ', 'yes.']
    """
    starts = _word_starts(text)
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])] if starts else []


def count_words(text: str) -> int:
    """Return the length of a text in words."""
    return len(_word_starts(text)) if _has_unspaced_script(text) else len(text.split())


def count_words_before(text: str, ends: list[int]) -> list[int]:
    """Return the length in words that a text would have if it were cut at each of these offsets, which must rise."""
    if _has_unspaced_script(text):
        starts = _word_starts(text)
        return [bisect_left(starts, end) for end in ends]
    # A piece that goes on from the middle of a word does not start a new one.
    return list(
        accumulate(
            len(text[start:end].split()) - (0 < start < end and len(text[start - 1 : start + 1].strip()) == 2)
            for start, end in pairwise([0, *ends])
        )
    )


def words(text: str) -> list[str]:
    """Return the words of a text, without case or punctuation."""
    text = unicodedata.normalize("NFKC", visible(text)).casefold()
    return _WORD.findall(" ".join(split_words(text)) if _has_unspaced_script(text) else text)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Return where each word, with any apostrophe in it, and each mark of punctuation starts and ends."""
    cuts = [0, *_word_starts(text), len(text)] if _has_unspaced_script(text) else [0, len(text)]
    return [match.span() for start, end in pairwise(cuts) for match in _WORD_OR_MARK.finditer(text, start, end)]


def hashed_letters(text: str) -> str:
    """Return the form of a text from which its group's hash is made. It must never change."""
    return "".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))


def comparable(text: str) -> str:
    """Return the form in which copies are equal: without case, spacing, punctuation or homoglyphs."""
    text = unicodedata.normalize("NFKC", _NOT_LETTERS.sub("", text)).casefold()
    return _FOREIGN_LETTERS.sub(lambda letters: letters[0].translate(_TO_LATIN), text)


def is_mostly_cjk(text: str) -> bool:
    """Return whether a text is in Chinese or Japanese characters, apart from its names, numbers and punctuation."""
    return _has_unspaced_script(text) and 3 * sum(map(len, _CJK_RUN.findall(text))) > len(visible(text))


def is_finished(text: str) -> bool:
    """Return whether a text ends as a sentence does. Any text in Thai or Lao does."""
    text = visible(text).rstrip()
    return bool(_FINISHED.match(text)) or _is_thai(text)


def sentence_ends(text: str, language: str = "") -> list[int]:
    """Return the offset just past the end of each sentence. Without a language, abbreviations are English ones.

    >>> sentence_ends("Ask Dr. Lee. She knows! But")
    [12, 23]
    """
    shown = visible(text)
    if len(shown) < len(text):
        offsets = [offset for offset, character in enumerate(text) if not _INVISIBLE.match(character)]
        return [offsets[end - 1] + 1 for end in sentence_ends(shown, language)]
    last = len(text.rstrip())
    if _is_thai(text):
        return [*(match.end() for match in _THAI_END.finditer(text)), last]
    ends = _inner_ends(text[:last], primary_language(language))
    return [*ends, last] if _FINISHED.match(text, 0, last) else ends


def sentences(text: str, language: str = "") -> list[str]:
    """Split a text into sentences, keeping any unfinished one at its end."""
    ends = [0, *sentence_ends(text, language), len(text)]
    return [sentence for start, end in pairwise(ends) if (sentence := text[start:end].strip())]


def whole_sentences(text: str, language: str = "") -> str:
    """Return the text up to its last sentence end, or nothing if it has none."""
    return text.rstrip() if is_finished(text) else text[: max(sentence_ends(text, language), default=0)]


def _has_unspaced_script(text: str) -> bool:
    return not text.isascii() and bool(_MAY_BE_UNSPACED.search(text)) and bool(_UNSPACED.search(text))


def _is_thai(text: str) -> bool:
    """Return whether most of a text is in Thai or Lao letters."""
    return not text.isascii() and 2 * sum(map(len, _THAI_RUN.findall(text))) > len(text)


def _word_starts(text: str) -> list[int]:
    """Return where each word starts: after white space, and wherever ICU finds one in a script that has none."""
    if not _has_unspaced_script(text):
        return [match.start() for match in _SPACED_WORD.finditer(text)]
    starts = []
    for chunk in _SPACED_WORD.finditer(text):
        starts.append(chunk.start())
        if _UNSPACED.search(chunk[0]):
            hidden = {match.start() for match in _INVISIBLE.finditer(text, *chunk.span())}
            offsets = [offset for offset in range(*chunk.span()) if offset not in hidden]
            segments = list(WordBreaker(_encodable(visible(chunk[0])), ""))
            positions = accumulate(map(len, segments), initial=0)
            inner = [offsets[at] for at, segment in zip(positions, segments, strict=False) if segment[0].isalnum()]
            starts += inner[1:]
    return starts


def _inner_ends(text: str, language: str) -> list[int]:
    """Return the ends of the sentences that more text follows."""
    has_own_full_stop = not text.isascii() and _OWN_FULL_STOP.search(text)
    starts_after: dict[int, str] = {}  # the first letter after each end
    for start, following in _segments(text, language):
        end = start + len(text[start:following].rstrip())
        if following == len(text) or end == start or not _FINISHED.match(text, 0, end):
            continue
        if text[end - 1] == "." and (
            has_own_full_stop
            or not text[end].isspace()
            or _FALSE_END.match(text, 0, end)
            or (language in _WRITE_ORDINALS_WITH_A_STOP and _ORDINAL.match(text, 0, end))
        ):
            continue
        starts_after[end] = text[following]
    # Where sentences start with capitals, a stop before a lower-case word is an abbreviation that nobody listed.
    starts = [text[:1], *starts_after.values()]
    uses_capitals = sum(map(str.isupper, starts)) >= sum(map(str.islower, starts))
    return [end for end, letter in starts_after.items() if not (uses_capitals and letter.islower())]


def _segments(text: str, language: str) -> Iterator[tuple[int, int]]:
    """Yield where each of sentencex's sentences starts and ends, with the space after it."""
    for part in _PART.finditer(_encodable(text)):
        for sentence in sentencex.get_sentence_boundaries(language or "en", part[0]):
            yield part.start() + sentence["start_index"], part.start() + sentence["end_index"]


def _encodable(text: str) -> str:
    """Replace the halves of characters that JSON can hold and the segmenters refuse, keeping every offset."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
