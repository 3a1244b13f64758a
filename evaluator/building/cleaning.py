"""Removing the marks of how a text was collected. No rule looks at the label, so both classes are treated alike."""

import html
import re
import unicodedata

import ftfy

from evaluator.data.prose import sentences, whole_sentences, without_preamble

MIN_WORDS = 10

_INTERFACE_ERROR = re.compile(
    r"too many requests in 1 hour|!\s*network error|^\W*network error|there was an error generating a response"
    r"|only one message at a time|your authentication token has expired|an error occurred\. if this issue persists"
    r"|this content may violate our content policy|help\.openai\.com|something went wrong, please try reloading"
)
_DISCLOSURE = re.compile(
    r"(?:I'm|I am|[Aa]s(?=[^.]{0,50}, I\b)) (?:just |only )?"
    r"an? (?:AI|[Aa]rtificial [Ii]ntelligence|(?:large )?language model)\b"
)
_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u2032`\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("\u2014\u2015", " - ")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u00ad\ufffd", "")
)
_ESCAPED_BREAK = re.compile(r"\\r\\n|\\n")
_LIST_MARK = re.compile(r"^\s*(?:#{1,6}|[-*\u2022>]|\d{1,2}[.)])\s+")
# Each rule runs only on texts that hold its trigger, which spares most texts most rules.
_RULES = [
    (trigger, re.compile(pattern), replacement)
    for trigger, pattern, replacement in [
        ("](", r"\[([^\[\]]{1,200})\] ?\([^()]{1,500}\)", r"\1"),  # a Markdown link keeps its words
        ("URL_", r"\(? ?_?URL_\d+_? ?\)?", " "),
        ("http", r"\(?https?://\S*[^\s.,;!?]", " "),
        ("[", r" ?\[ ?(?:\d{1,3}|citation needed) ?\]", ""),
        ("[", r"[\[\]]", ""),
        ("*", r"\*+", ""),
        ("\\", r"\\(?=['\"_])", ""),
        ("''", r"''", '"'),
        ("--", r"-{2,}", " - "),
        ("_", r"(?<!\w)_+|(?<!_)_++(?!\w)", ""),
        (">", r"(?<!\S)>+ ?(?=[A-Za-z\"])", ""),
        ("  ", r"  +", " "),
        # A tokenizer that put a space before full stops put them around hyphens too. Any other is a dash.
        (" .", r"(?<=\w) - (?=\w)", "-"),
        (" - ", r"(?<=\d) - (?=\d)", "-"),
        (" - ", r"(?<=[,.;:!?]) - ", " "),
        (" - ", r" - ", ", "),
        ("", r" (?=[,;:!?%)]|\.(?!\d))", ""),
        ("( ", r"\( ", "("),
        ("$ ", r"\$ (?=\d)", "$"),
        (" n't", r" n't\b", "n't"),
        (" '", r" '(?=(?:s|re|ve|ll|d|m)\b)", "'"),
        ('"', r'" ?([^"]*?) ?"', r'"\1"'),
        (" / ", r" / ", "/"),
        ("..", r"\.\.+", "."),
        ("", r"([!?,])[!?,.]+", r"\1"),
        # Sentences that ran together when their line breaks were deleted
        ("", r"([.!?:](?<=[a-z0-9)\"].)\"?)(?=[A-Z])", r"\1 "),
        (",", r",(?=[A-Za-z])", ", "),
    ]
]


def clean(text: str) -> str:
    """Return the text as one paragraph of plain prose that ends at a sentence end, if it has one.

    >>> clean("Sure! Here is the rephrased text:\\n\\n**Yes** , it does n't .It is ( quite ) late. And th")
    "Yes, it doesn't. It is (quite) late."
    """
    if "&" in text:
        text = html.unescape(text)
    if not text.isascii() or "`" in text:
        text = unicodedata.normalize("NFKC", ftfy.fix_encoding(text).translate(_PLAIN))
    lines = without_preamble(_ESCAPED_BREAK.sub("\n", text)).splitlines()
    text = " ".join(word for line in lines for word in _LIST_MARK.sub("", line).split())
    for trigger, pattern, replacement in _RULES:
        if trigger in text:
            text = pattern.sub(replacement, text)
    if any(word in text for word in (" AI", "ntelligence", "language model")) and _DISCLOSURE.search(text):
        text = " ".join(sentence for sentence in sentences(text) if not _DISCLOSURE.search(sentence))
    text = text.strip()
    return whole_sentences(text) or text


def defect(raw: str, cleaned: str) -> str | None:
    """Return why a text is unusable, or None if it is usable."""
    if not cleaned:
        return "empty"
    if _INTERFACE_ERROR.search(raw.lower()):
        return "interface error"
    return f"under {MIN_WORDS} words" if cleaned.count(" ") + 1 < MIN_WORDS else None
