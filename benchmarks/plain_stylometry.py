"""The stylometric features as they are usually computed: one text, and one sentence, at a time."""

import math

import numpy as np
import spacy
import torch

from benchmarks.plain import Plain
from detectors import surface
from detectors.features import names, stylometric


class PlainStylometric(Plain):
    def __init__(self, models: list[str]) -> None:
        super().__init__(models)
        self.parser = spacy.load("en_core_web_sm", disable=["ner", "lemmatizer"])

    @torch.inference_mode()
    def features(self, text: str) -> np.ndarray:
        rows = (self.ids(sentence, 256) for sentence in surface.sentences_of(text)[:15])
        perplexities = [math.exp(self.models[0](ids, labels=ids).loss) for ids in rows if ids.shape[1] > 1]
        row = stylometric.lexical_features(text)
        row |= stylometric.syntax_features(self.parser(text[:5000]))
        row |= stylometric.perplexity_features([each for each in perplexities if each < 1e6])
        return np.array([row[name] for name in names.STYLOMETRIC])
