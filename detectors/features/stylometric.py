"""The 56 features of the stylometric hybrid. One that a text does not have is NaN."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np
import spacy

from detectors.features import classical, names
from detectors.features.classical import ratio
from detectors.features.readability import readability
from detectors.likelihood.tokens import TokenReader
from detectors.protocol import PrecisionOption, RunsModel

PARSED_CHARACTERS = 5000
SCORED_SENTENCES = 15
SENTENCE_TOKENS = 256
MAX_PERPLEXITY = 1e6

_MORE_WORDS = {
    "hedging_density": "approximately around roughly likely suggests indicates implies arguably",
    "certainty_density": "absolutely undoubtedly evidently plainly",
    "connector_density": "nevertheless nonetheless meanwhile thus hence whereby thereby accordingly subsequently",
}
_FUNCTION_WORDS = (
    "a an and are as at be been being both but by can could did do does either for from had has have in is may might "
    "no nor not of on or quite rather shall should so that the these this those to was were which will with would yet"
)
LEXICONS = {
    **{name: listed + _MORE_WORDS[name].split() for name, listed in classical.LEXICONS.items()},
    **{f"rate_of_{word}": [word] for word in names.COMMON_WORDS},
    "function_word_ratio": _FUNCTION_WORDS.split(),
}
_STOCK_PHRASE = re.compile(
    r"\b(?:(?:as an ai|generally speaking|in conclusion|in summary|it is important to|it is worth noting|note that"
    r"|to summarize)\b|(?:first|second|third|finally|overall|in general),)"
)
_MARK = re.compile(r"[^\w\s]|_")


class Stylometric(RunsModel):
    truncated = 0  # what the parser and the language model see is part of those features' definitions

    def __init__(self, models: list[str], precision: PrecisionOption) -> None:
        self.parser = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer", "senter"])
        self.runner = TokenReader(models, precision)

    def __call__(self, texts: list[str]) -> np.ndarray:
        parsed = self.parser.pipe((text[:PARSED_CHARACTERS] for text in texts), batch_size=16)
        rows = [
            lexical(text) | dict(zip((*names.SYNTAX, *names.PERPLEXITY), [*syntax(tree), *spread(found)], strict=True))
            for text, tree, found in zip(texts, parsed, self._perplexities(texts), strict=True)
        ]
        return np.array([[row[name] for name in names.STYLOMETRIC] for row in rows], dtype=float)

    def _perplexities(self, texts: list[str]) -> list[list[float]]:
        """Those of each text's first sentences, with the sentences of all the texts batched together."""
        pieces = [(n, s) for n, text in enumerate(texts) for s in classical.sentences_of(text)[:SCORED_SENTENCES]]
        rows = self.runner.first.tokens([sentence for _, sentence in pieces])["input_ids"] if pieces else []
        kept = [(n, ids[:SENTENCE_TOKENS]) for (n, _), ids in zip(pieces, rows, strict=True) if len(ids) > 1]
        found: list[list[float]] = [[] for _ in texts]
        for (n, _), tokens in zip(kept, self.runner.read_ids([ids for _, ids in kept], ["likelihood"]), strict=True):
            if (loss := -tokens["likelihood"].mean()) < math.log(MAX_PERPLEXITY):
                found[n].append(math.exp(loss))
        return found


def lexical(text: str) -> dict[str, float]:
    row = classical.surface(text, bare := classical.bare_words(text), LEXICONS)
    row["stock_phrase_density"] = ratio(len(_STOCK_PHRASE.findall(text.lower())), row["sentence_count"])
    row["punctuation_entropy"] = classical.entropy(Counter(_MARK.findall(text)).values())
    return row | dict(zip(names.READABILITY, readability(bare, int(row["sentence_count"])), strict=True))


def syntax(tree: Any) -> list[float]:
    if not len(tree):
        return [math.nan] * len(names.SYNTAX)
    tags, depths = Counter(token.pos_ for token in tree), [sum(1 for _ in token.ancestors) for token in tree]
    return [*(tags[tag] / len(tree) for tag in names.PARTS_OF_SPEECH), sum(depths) / len(tree), max(depths)]


def spread(perplexities: list[float]) -> list[float]:
    if not perplexities:
        return [math.nan] * len(names.PERPLEXITY)
    mean, deviation = float(np.mean(perplexities)), float(np.std(perplexities))
    return [mean, deviation**2, deviation, deviation / mean]
