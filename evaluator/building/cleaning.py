"""Removing the marks of how a text was collected. No rule looks at the label, so both classes are treated alike."""

__lazy_modules__ = ["ftfy"]  # slow to import, and most processes never need it

import html
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import ftfy

from evaluator.building import chatter
from evaluator.data.prose import CJK, count_words, whole_sentences

MIN_WORDS = 10
# A longer ending without a full stop is the writer's way of punctuating, rather than a sentence that was cut off.
MAX_UNFINISHED_SHARE = 0.5


class Rule(NamedTuple):
    """One step of cleaning. `edit` takes a text and its language. A rule that `removes_prose` takes whole clauses."""

    name: str
    edit: Callable[[str, str], str]
    removes_prose: bool = False


class Step(NamedTuple):
    """What one rule made of a text."""

    rule: str
    before: str
    after: str


_NOT_ASCII = "not ASCII"
# The full-width punctuation of Chinese and Japanese.
_CJK_MARKS = "\u3001\u3002\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"
# UTF-8 that was read as a one-byte encoding has two or more characters in place of each that is not ASCII.
_MAY_BE_MISDECODED = re.compile(r"[^\x00-\x7f][^\x00-\x7f]|[\x80-\x9f\xc2\xc3]")
# In German, a line may start with a date such as "3. Oktober".
_LIST_MARK = r"(?:#{1,6}|[-*\u2022>]|\d{1,2}[.)](?! (?:Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember)\b))[ \t]+"


def _substitutions(name: str, *substitutions: tuple[str, str, str | Callable[[re.Match[str]], str]]) -> Rule:
    """Make a rule of (trigger, pattern, replacement).

    A pattern runs only on texts that hold its trigger, which spares most texts most patterns.
    """
    compiled = [(trigger, re.compile(pattern), replacement) for trigger, pattern, replacement in substitutions]

    def edit(text: str, language: str) -> str:
        for trigger, pattern, replacement in compiled:
            if not text.isascii() if trigger is _NOT_ASCII else trigger in text:
                text = pattern.sub(replacement, text)
        return text

    return Rule(name, edit)


def _decoded(text: str, language: str) -> str:
    """Undo HTML's escapes and wrong decodings, and compose accents."""
    if "&" in text:
        # Without its semicolon, "&copy" is more likely to be part of "cut&copy".
        text = re.sub(r"&#?\w{1,30};", lambda entity: html.unescape(entity[0]), text)
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", ftfy.fix_encoding(text) if _MAY_BE_MISDECODED.search(text) else text)


def _plain(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


def _full_width(match: re.Match[str]) -> str:
    return chr(ord(match[1]) + 0xFEE0)


def _without_tokenizer_hyphens(text: str, language: str) -> str:
    """Close up hyphens if a tokenizer put spaces around them, as it then did before most full stops."""
    if " - " in text and 2 * (text + " ").count(" . ") > (text + " ").count(". "):
        return re.sub(r"(?<=\w) - (?=\w)", "-", text)
    return text


def _without_unfinished_sentence(text: str, language: str) -> str:
    whole = whole_sentences(text, language)
    ending = text[len(whole) :]
    is_long = len(ending) > MAX_UNFINISHED_SHARE * len(text) and count_words(ending) >= MIN_WORDS
    return text if is_long or not whole else whole


RULES = [
    Rule("encoding", _decoded),
    _substitutions(
        "invisible character",
        (_NOT_ASCII, "[\u00ad\u200b\u2060-\u2064\ufeff\ufffd]", ""),
        # Persian, the scripts of India and emoji are spelt with joiners.
        (_NOT_ASCII, "[\u200c\u200d](?<![\u0600-\u0dff\u2600-\u27bf\ufe0f\U0001f000-\U0001faff].)", ""),
    ),
    _substitutions(
        "typographic character",
        ("`", "`", "'"),
        (_NOT_ASCII, "[\u2018\u2019\u201a\u2032\u00b4]", "'"),
        (_NOT_ASCII, "[\u201c\u201d\u201e\u00ab\u00bb]", '"'),
        (_NOT_ASCII, "[\u2010-\u2013\u2212]", "-"),
        # The ellipsis, ligatures, and full-width letters and digits
        (_NOT_ASCII, "[\u2026\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a]", _plain),
        ("''", r"''(?<![a-z]'')|''(?![a-z])", '"'),
    ),
    _substitutions(
        "escape",
        ("\\n", r"\\r\\n|\\n", "\n"),
        ("\\", r"\\(?=['\"_])", ""),
    ),
    Rule("closing note", lambda text, _: chatter.without_closing_note(text), removes_prose=True),
    Rule("preamble", lambda text, _: chatter.without_preamble(text), removes_prose=True),
    _substitutions(
        "list mark",
        ("", rf"\A{_LIST_MARK}", ""),
        ("\n", rf"\n[ \t]*+{_LIST_MARK}", "\n"),
    ),
    Rule("line break", lambda text, _: _one_line(text)),
    _substitutions(
        "address",
        ("](", r"\[([^\[\]]{1,200})\] ?\([^()]{1,500}\)", r"\1"),  # a Markdown link keeps its words
        ("URL_", r"\(? ?_?URL_\d+_? ?\)?", " "),
        ("http", rf"\(?https?://[^\s{CJK}{_CJK_MARKS}]*[^\s.,;!?{CJK}{_CJK_MARKS}]", " "),
    ),
    _substitutions(
        "markup",
        ("[", r" ?\[ ?(?:\d{1,3}|citation needed) ?\]", ""),
        ("[", r"[\[\]]", ""),
        ("*", r"(?P<product>(?<=[\d)]) ?\* ?(?=[\d(]))|\*+", lambda match: match["product"] or ""),
        ("_", r"(?<!\w)_+|(?<!_)_++(?!\w)", ""),
        (">", r"(?<!\S)(?<!\b\w )>+ ?(?=[A-Za-z\"])", ""),  # a quoted reply, but not "x > y"
    ),
    _substitutions(
        "extra space",
        ("\t", r"\t", " "),
        ("\x1f", r"\x1f", " "),
        (_NOT_ASCII, "[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]", " "),
        ("  ", r"  +", " "),
    ),
    Rule("spaced hyphen", _without_tokenizer_hyphens),
    _substitutions(
        "dash",
        (_NOT_ASCII, " ?[\u2014\u2015]+ ?", " - "),
        ("--", r" ?-{2,} ?", " - "),
        (" - ", r" -(?: +-)+ ", " - "),
        (" - ", r"(?<=[\d)]) - (?=\d)", "-"),  # a range, or a subtraction
        (" - ", rf"(?<=[,.;:!?{_CJK_MARKS}]) - ", " "),
        (" - ", r"(?<!\b[a-z]) - | - (?![a-z]\b)", ", "),  # but not "a - b"
    ),
    _substitutions(
        "space at punctuation",
        ("", r" (?=[,;:!?%)]|\.(?!\d))", ""),
        ("( ", r"\( ", "("),
        ("$ ", r"\$ (?=\d)", "$"),
        (" n't", r" n't\b", "n't"),
        (" '", r" '(?=(?:s|re|ve|ll|d|m)\b)", "'"),
        ('"', r'" ?([^"]*?) ?"', r'"\1"'),
        (" / ", r" / ", "/"),
    ),
    _substitutions(
        "repeated punctuation",
        ("..", r"\.\.+", "."),
        ("", r"([!?,])[!?,.]+", r"\1"),
        (_NOT_ASCII, "([\u3002\uff01\uff0c\uff1f])[\u3002\uff01\uff0c\uff1f.]+", r"\1"),
    ),
    _substitutions(
        "full-width punctuation",
        (_NOT_ASCII, rf"([,;:!?])(?:(?<=[{CJK}].)|(?= ?[{CJK}]))", _full_width),
        (_NOT_ASCII, rf"\.(?<=[{CJK}].)(?![A-Za-z\d])", "\u3002"),
        (_NOT_ASCII, rf" (?:(?<=[{_CJK_MARKS}] )|(?=[{_CJK_MARKS}]))(?<!  )(?! )", ""),
    ),
    _substitutions(
        "missing space",
        # Sentences that ran together when their line breaks were deleted
        ("", r"([.!?:](?<=[a-z0-9)\"].)\"?)(?=[A-Z])", r"\1 "),
        (",", r",(?=[A-Za-z])", ", "),
    ),
    Rule("disclosure", chatter.without_disclosures, removes_prose=True),
    Rule("unfinished sentence", _without_unfinished_sentence, removes_prose=True),
]

_INTERFACE_ERROR = re.compile(
    r"too many requests in 1 hour|!\s*network error|^\W*network error|there was an error generating a response"
    r"|only one message at a time|your authentication token has expired|an error occurred\. if this issue persists"
    r"|this content may violate our content policy|help\.openai\.com|something went wrong, please try reloading"
)
# Every interface error holds one of these, which are far quicker to look for.
_ERROR_CUES = ("error", "too many requests", "one message", "token has", "content policy", "openai", "went wrong")


def _one_line(text: str) -> str:
    lines = text.splitlines()
    return text if len(lines) == 1 else " ".join(filter(None, map(str.strip, lines)))


def steps(text: str, language: str = "", spared: Collection[str] = ()) -> Iterator[Step]:
    """Clean a text, and yield each change. The `spared` rules are left out."""
    if (stripped := text.strip()) != text:
        yield Step("space at an end", text, stripped)
        text = stripped
    for rule in RULES:
        if rule.name not in spared and (edited := rule.edit(text, language)) != text:
            edited = edited.strip()
            yield Step(rule.name, text, edited)
            text = edited


def clean(text: str, language: str = "", spared: Collection[str] = ()) -> str:
    """Return the text as one paragraph of plain prose that ends at a sentence end, if it has one.

    >>> clean("Sure! Here is the rephrased text:\\n\\n**Yes** , it does n't .It is ( quite ) late. And th")
    "Yes, it doesn't. It is (quite) late."
    """
    for step in steps(text, language, spared):
        text = step.after
    return text


def apply_rules(text: str, names: Collection[str], language: str = "") -> str:
    """Return the text after only the rules with these names."""
    for rule in RULES:
        if rule.name in names:
            text = rule.edit(text, language)
    return text


def defect(raw: str, cleaned: str) -> str | None:
    """Return why a text is unusable, or None if it is usable."""
    if not cleaned:
        return "empty"
    lowered = raw.lower()
    if any(cue in lowered for cue in _ERROR_CUES) and _INTERFACE_ERROR.search(lowered):
        return "interface error"
    return f"under {MIN_WORDS} words" if count_words(cleaned) < MIN_WORDS else None
