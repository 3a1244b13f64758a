"""The languages that a detector is made for. Outside them, its score is no verdict.

They are a list of codes. An empty list means that nobody has said, and `ANY_LANGUAGE` stands for them all.
"""

import re
from collections.abc import Iterable, Sequence

from detectors.builtin import Builtin
from detectors.languages import ANY_LANGUAGE
from evaluator.data.language import language_code, language_name
from evaluator.errors import InputError
from evaluator.hub.repos import Repo
from evaluator.packages.spec import Model, Spec

# More languages than this are counted rather than named.
MAX_NAMED = 6

_WORDS_FOR_ANY = ("any", "multilingual")


def languages_of(spec: Spec) -> list[str]:
    """Return what a detector declares: by itself, as a built-in, or on the Hub cards of its models.

    One that learns its language from its training text, and has not been trained yet, has none.
    """
    if spec.languages:
        return spec.languages
    if spec.member:
        return _of_builtin(spec, spec.member)
    return _on_card(spec.repo) or _shared(spec.models)


def covers(languages: Sequence[str], language: str) -> bool:
    """Return whether a detector may give a verdict in a language. It may wherever either side is not known."""
    return (
        not languages or not language or ANY_LANGUAGE in languages or (language_code(language) or language) in languages
    )


def describe_languages(languages: Sequence[str]) -> str:
    """Name some languages in words.

    >>> describe_languages(["en", "de", "es"])
    'English, German and Spanish'
    """
    if ANY_LANGUAGE in languages:
        return "any language"
    if len(languages) > MAX_NAMED:
        return f"{len(languages)} languages"
    names = [language_name(code) for code in languages]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def no_verdict(languages: Sequence[str], language: str) -> str:
    """Return the sentence that takes the place of a verdict, for a language that is not among a detector's."""
    return f"It is made for {describe_languages(languages)}, and gives no verdict on {language_name(language)}."


def parse_languages(typed: str) -> list[str]:
    """Read the languages that a user typed: codes or English names between commas, or "any"."""
    tags: list[str] = []
    for part in re.split(r"[,;\n]", typed):
        tags += [part] if language_code(part) else part.split()
    if unknown := [tag for tag in tags if not _code(tag)]:
        raise InputError(f"{unknown[0]!r:.40} is not a language. Give codes such as en, de or zh, or any.")
    codes = list(dict.fromkeys(map(_code, tags)))
    return [ANY_LANGUAGE] if ANY_LANGUAGE in codes else codes


def from_tags(tags: Iterable[object]) -> list[str]:
    """Return the languages among a card's tags. "multilingual" counts only where it names none."""
    codes = list(dict.fromkeys(code for tag in tags if isinstance(tag, str) and (code := _code(tag))))
    return [code for code in codes if code != ANY_LANGUAGE] or codes


def _code(tag: str) -> str:
    return ANY_LANGUAGE if tag.strip().casefold() in _WORDS_FOR_ANY else language_code(tag)


def _of_builtin(spec: Spec, member: Builtin) -> list[str]:
    """Return a built-in's languages or, if a user has replaced its models, those of their cards."""
    own = [reference.partition("@")[0] for reference in member.models]
    used = [model.id if isinstance(model, Repo) else None for model in spec.bases]
    return list(member.languages) if used == own or member.has_english_features else _shared(spec.bases)


def _on_card(model: Model | None) -> list[str]:
    return from_tags(model.languages) if isinstance(model, Repo) else []


def _shared(models: Sequence[Model]) -> list[str]:
    """Return the languages that the cards of all these models allow."""
    cards = [_on_card(model) for model in models]
    named = dict.fromkeys(code for card in cards for code in card)
    return [code for code in named if all(covers(card, code) for card in cards)]
