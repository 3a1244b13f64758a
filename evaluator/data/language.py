"""Languages: their codes, their names, and which one a text is in.

A language is known by its ISO 639 code, such as "de". An empty code means that it is not known.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

ENGLISH = "en"
# A text is identified by its opening, which keeps the cost of a long one bounded.
IDENTIFIED_CHARACTERS = 1000
MIN_CONFIDENCE = 0.5
# Of a set of texts, this many are identified. A language with less than this share of them is a stray or a mistake.
SAMPLED_TEXTS, MIN_SHARE = 2000, 0.02

# Written forms that models' cards and the identifier do not tell apart consistently.
_SAME_LANGUAGE = {"nb": "no", "nn": "no", "fil": "tl"}


def language_code(tag: str) -> str:
    """Return the code for a language's tag or English name, or "" if it is neither.

    >>> [language_code(tag) for tag in ("de", "pt-BR", "zho_Hans", "Spanish", "code")]
    ['de', 'pt', 'zh', 'es', '']
    """
    from babel.core import get_global

    tag = tag.strip().casefold()
    primary = re.split("[-_]", tag)[0]
    code = _codes_by_name().get(tag) or get_global("language_aliases").get(primary, primary).partition("_")[0]
    return _SAME_LANGUAGE.get(code, code) if code in _names() and code not in ("und", "zxx") else ""


def language_name(code: str) -> str:
    """Return a language's English name, or the code itself if it has none."""
    return _names().get(code, code)


def identify(text: str) -> str:
    """Return the code of the language that a text is in, or "" if it is too short or too mixed to tell.

    >>> identify("Der Ausschuss hat den Haushalt im Mai noch einmal geändert."), identify("42")
    ('de', '')
    """
    code, confidence = _identifier().classify(text.lstrip()[:IDENTIFIED_CHARACTERS])
    return _SAME_LANGUAGE.get(code, code) if confidence >= MIN_CONFIDENCE else ""


def main_languages(texts: Sequence[str]) -> list[str]:
    """Return the languages that a fair share of some texts are in, the commonest first."""
    return list(language_shares(texts))


def language_shares(texts: Sequence[str], stated: Sequence[str] = ()) -> dict[str, float]:
    """Return the share of the texts in each of their main languages, going by those `stated` where they are."""
    rows = range(0, len(texts), len(texts) // SAMPLED_TEXTS | 1)  # an odd step, since rows often come in pairs
    counts = Counter((language_code(stated[row]) if stated else "") or identify(texts[row]) for row in rows)
    return {code: count / len(rows) for code, count in counts.most_common() if code and count >= MIN_SHARE * len(rows)}


@cache
def _identifier() -> "LanguageIdentifier":
    """Load py3langid's model, for the languages with a code of two letters.

    The rest are mostly regional varieties, for which it mistakes short texts in English, Spanish and Chinese.
    """
    import numpy as np
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    # Choosing languages leaves the model's table stored by column, and each text reads it by row.
    identifier.nb_ptc = np.ascontiguousarray(identifier.nb_ptc)
    return identifier


@cache
def _names() -> dict[str, str]:
    from babel import Locale

    return {code: name for code, name in Locale(ENGLISH).languages.items() if "_" not in code}


@cache
def _codes_by_name() -> dict[str, str]:
    """Map names to codes. A name that is also a code, as "Ga" is, is read as the code."""
    return {name.casefold(): code for code, name in _names().items() if name.casefold() not in _names()}
