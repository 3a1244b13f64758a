"""The 56 features of the stylometric hybrid. One that a text does not have is NaN."""

import math
import re
from collections import Counter

import numpy as np
import spacy
from spacy.tokens import Doc

from detectors import surface
from detectors.features import classical, names
from detectors.features.readability import readability
from detectors.likelihood.tokens import TokenReader
from detectors.protocol import PrecisionOption, UsesBackbone
from detectors.surface import ratio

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
LEXICONS = {name: lexicon + _MORE_WORDS[name].split() for name, lexicon in classical.LEXICONS.items()}
LEXICONS |= {f"rate_of_{word}": [word] for word in names.COMMON_WORDS}
LEXICONS["function_word_ratio"] = _FUNCTION_WORDS.split()
_STOCK_PHRASE = re.compile(
    r"\b(?:(?:as an ai|generally speaking|in conclusion|in summary|it is important to|it is worth noting|note that"
    r"|to summarize)\b|(?:first|second|third|finally|overall|in general),)"
)
_PUNCTUATION = re.compile(r"[^\w\s]|_")


class Stylometric(UsesBackbone):
    """Turns texts into a table with the columns of `names.STYLOMETRIC`."""

    truncated = 0  # what the parser and the language model see is part of those features' definitions

    def __init__(self, models: list[str], precision: PrecisionOption) -> None:
        self.parser = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer", "senter"])
        self.backbone = TokenReader(models, precision)

    def __call__(self, texts: list[str]) -> np.ndarray:
        documents = self.parser.pipe((text[:PARSED_CHARACTERS] for text in texts), batch_size=16)
        rows = [
            lexical_features(text) | syntax_features(document) | perplexity_features(perplexities)
            for text, document, perplexities in zip(texts, documents, self._perplexities(texts), strict=True)
        ]
        return np.array([[row[name] for name in names.STYLOMETRIC] for row in rows], dtype=float)

    def _perplexities(self, texts: list[str]) -> list[list[float]]:
        """Return the perplexities of each text's first sentences. The sentences of all texts are batched together."""
        text_indices = []
        sentences = []
        for index, text in enumerate(texts):
            for sentence in surface.sentences_of(text)[:SCORED_SENTENCES]:
                text_indices.append(index)
                sentences.append(sentence)
        rows = self.backbone.scoring_model.tokens(sentences)["input_ids"] if sentences else []
        scorable = [number for number, ids in enumerate(rows) if len(ids) > 1]
        statistics = self.backbone.read_ids([rows[number][:SENTENCE_TOKENS] for number in scorable], ["likelihood"])
        perplexities: list[list[float]] = [[] for _ in texts]
        for number, tokens in zip(scorable, statistics, strict=True):
            loss = -tokens["likelihood"].mean()
            if loss < math.log(MAX_PERPLEXITY):
                perplexities[text_indices[number]].append(math.exp(loss))
        return perplexities


def lexical_features(text: str) -> dict[str, float]:
    """Compute the features that need neither a parser nor a language model."""
    word_counts = surface.bare_words(text)
    row = surface.surface_features(text, word_counts, LEXICONS)
    row["stock_phrase_density"] = ratio(len(_STOCK_PHRASE.findall(text.lower())), row["sentence_count"])
    row["punctuation_entropy"] = surface.entropy(Counter(_PUNCTUATION.findall(text)).values())
    return row | dict(zip(names.READABILITY, readability(word_counts, int(row["sentence_count"])), strict=True))


def syntax_features(document: Doc) -> dict[str, float]:
    """Compute the share of each part of speech, and the mean and greatest depth in the dependency tree."""
    if not len(document):
        return dict.fromkeys(names.SYNTAX, math.nan)
    tags = Counter(token.pos_ for token in document)
    shares = [tags[tag] / len(document) for tag in names.PARTS_OF_SPEECH]
    depths = [sum(1 for _ in token.ancestors) for token in document]
    return dict(zip(names.SYNTAX, [*shares, sum(depths) / len(document), max(depths)], strict=True))


def perplexity_features(perplexities: list[float]) -> dict[str, float]:
    """Compute the mean and the spread of a text's sentence perplexities."""
    if not perplexities:
        return dict.fromkeys(names.PERPLEXITY, math.nan)
    mean = float(np.mean(perplexities))
    deviation = float(np.std(perplexities))
    return dict(zip(names.PERPLEXITY, [mean, deviation**2, deviation, deviation / mean], strict=True))
