"""Deciding whether a model's output is usable machine text."""

import re

from detectors.reasoning import without_reasoning
from evaluator.building.chatter import without_preamble
from evaluator.data.prose import whole_sentences, words

MIN_WORDS = 20
REWRITE_LENGTHS = (0.5, 2.0)  # as a multiple of the source's
MAX_REPEATED = 0.1  # as a share of its word 4-grams
MAX_COPIED = 0.4

_REFUSAL = re.compile(
    r"\b(?:as an ai|i(?:'m| am) (?:sorry|afraid),? (?:but )?(?:i|as)\b|i(?:'m| am) (?:unable|not able) to"
    r"|i can(?:not|'t) (?:help|assist|answer|provide|comply|fulfil))",
    re.IGNORECASE,
)
_ABOUT_THE_TASK = re.compile(
    r"\b(?:paraphras|rewrit|rephras|the (?:original )?(?:text|speaker|author)\b)", re.IGNORECASE
)


def tidy(output: str) -> str:
    """Reduce an output to whole sentences, without reasoning, a preamble or quotation marks around them."""
    text = without_preamble(without_reasoning(output).strip()).strip()
    if text.startswith('"') and '"' not in text[1:-1]:
        text = text.strip('"')
    return whole_sentences(text)


def rejection(text: str, source: str, *, rewrite: bool) -> str | None:
    """Return why `text`, made from `source`, cannot be used, or None if it can.

    A rewrite's meaning is checked elsewhere.
    """
    text_words, source_words = words(text), words(source)
    if _REFUSAL.search(text[:200]) and not _REFUSAL.search(source):
        return "refusal"
    if len(text_words) < (max(4, REWRITE_LENGTHS[0] * len(source_words)) if rewrite else MIN_WORDS):
        return "too short"
    four_grams = _four_grams(text_words)
    if len(set(four_grams)) < (1 - MAX_REPEATED) * len(four_grams):
        return "loop"
    if len(set(four_grams) & set(_four_grams(source_words))) > MAX_COPIED * len(four_grams):
        return "unchanged"
    if rewrite and len(text_words) > REWRITE_LENGTHS[1] * len(source_words):
        return "too long"
    if rewrite and _ABOUT_THE_TASK.search(text) and not _ABOUT_THE_TASK.search(source):
        return "talks about the task"
    return None


def _four_grams(tokens: list[str]) -> list[tuple[str, ...]]:
    return [tuple(tokens[start : start + 4]) for start in range(len(tokens) - 3)]
