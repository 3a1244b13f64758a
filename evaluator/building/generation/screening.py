"""Deciding whether a model's output is usable machine text."""

import re

from detectors.reasoning import without_reasoning
from evaluator.building.chatter import refuses, without_closing_note, without_preamble
from evaluator.data.language import ENGLISH, identify
from evaluator.data.prose import whole_sentences, words

MIN_WORDS = 20
REWRITE_LENGTHS = (0.5, 2.0)  # as a multiple of the source's
MAX_REPEATED = 0.1  # as a share of its word 4-grams
MAX_COPIED = 0.4
UNCHANGED = "unchanged"

# A small model may copy the prompt's label, or the prompt's whole text, before its own.
_ECHO = re.compile(r"\AText:(?:.*\n(?:Rewritten|Polished) text:)?\s*", re.DOTALL)
_ABOUT_THE_TASK = re.compile(
    r"\b(?:paraphras|rewrit|rephras|the (?:original )?(?:text|speaker|author)\b)", re.IGNORECASE
)


def tidy(output: str, language: str = ENGLISH) -> str:
    """Reduce an output to whole sentences, without the reasoning, chatter or quotation marks around them."""
    text = _ECHO.sub("", without_reasoning(output).strip())
    text = without_preamble(without_closing_note(text)).strip()
    if text.startswith('"') and '"' not in text[1:-1]:
        text = text.strip('"')
    return whole_sentences(text, language)


def rejection(
    text: str, source: str, *, rewrite: bool, keeps_wording: bool = False, language: str = ENGLISH
) -> str | None:
    """Return why `text`, made from `source`, cannot be used, or None if it can.

    A rewrite's meaning is checked elsewhere.
    """
    text_words, source_words = words(text), words(source)
    if refuses(text[:200]) and not refuses(source):
        return "refusal"
    if len(text_words) < (max(4, REWRITE_LENGTHS[0] * len(source_words)) if rewrite else MIN_WORDS):
        return "too short"
    four_grams = _four_grams(text_words)
    if len(set(four_grams)) < (1 - MAX_REPEATED) * len(four_grams):
        return "loop"
    is_copied = len(set(four_grams) & set(_four_grams(source_words))) > MAX_COPIED * len(four_grams)
    if text.split() == source.split() if keeps_wording else is_copied:
        return UNCHANGED
    if language != ENGLISH and _has_left(language, text, source):
        return "in another language"
    if rewrite and len(text_words) > REWRITE_LENGTHS[1] * len(source_words):
        return "too long"
    if rewrite and _ABOUT_THE_TASK.search(text) and not _ABOUT_THE_TASK.search(source):
        return "talks about the task"
    return None


def _has_left(language: str, text: str, source: str) -> bool:
    """Return whether an output is in another language than its source.

    The identifier does not know every language. Unless it knows the source's, only English counts as another.
    """
    of_text, of_source = identify(text), identify(source)
    return of_text not in ("", language, of_source) and (of_text == ENGLISH or of_source == language)


def _four_grams(tokens: list[str]) -> list[tuple[str, ...]]:
    return [tuple(tokens[start : start + 4]) for start in range(len(tokens) - 3)]
