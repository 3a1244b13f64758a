"""Deciding whether a model's output is usable machine text."""

import re

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from evaluator.prose import whole_sentences, without_preamble, words

FEWEST_WORDS = 35

_REFUSAL = re.compile(r"\b(?:as an ai|language model|i(?:'m| am) sorry, but|i can(?:not|'t) (?:help|assist))\b", re.I)
_ABOUT_THE_TASK = re.compile(r"\b(?:paragraph|paraphras\w+|rewrit\w+|rephras\w+|the (?:speaker|author))\b", re.I)


def tidy(output: str) -> str:
    """One paragraph of whole sentences, without a preamble or quotation marks around it."""
    text = " ".join(without_preamble(output).split())
    if text.startswith('"') and '"' not in text[1:-1]:
        text = text.strip('"')
    return whole_sentences(text)


def rejection(text: str, source: str, *, rewrite: bool) -> str | None:
    """Why `text`, made from `source`, cannot be used; None if it can."""
    new, old = words(text), words(source)
    if len(new) < FEWEST_WORDS:
        return "too short"
    if _REFUSAL.search(text):
        return "refusal"
    runs = _runs(new)
    if len(set(runs)) < 0.9 * len(runs):
        return "loop"
    if len(set(runs) & set(_runs(old))) > 0.4 * len(runs):
        return "unchanged"
    if rewrite and _ABOUT_THE_TASK.search(text):
        return "talks about the task"
    topics = _topics(old)
    if rewrite and len(topics & _topics(new)) < 0.25 * len(topics):
        return "lost the meaning"
    return None


def _runs(tokens: list[str]) -> list[tuple[str, ...]]:
    return [tuple(tokens[start : start + 4]) for start in range(len(tokens) - 3)]


def _topics(tokens: list[str]) -> set[str]:
    return {token[:5] for token in tokens if len(token) > 2 and token not in ENGLISH_STOP_WORDS}
