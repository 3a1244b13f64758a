"""A frozen encoder's view of a text, as one vector."""

import numpy as np
import torch
from transformers import AutoModel

from detectors import hardware
from detectors.layouts import pool
from detectors.pretrained import Pretrained, load_tokenizer, load_whole
from detectors.protocol import PrecisionOption

SENTENCE_TOKENS = 256  # what sentence-transformers lets MiniLM read


class Embedding(Pretrained):
    """Turns each text into one vector.

    By default it does as sentence-transformers does: the mean over tokens, scaled to unit length.
    """

    def __init__(
        self, models: list[str], precision: PrecisionOption, pooling: str = "mean", tokens: int = SENTENCE_TOKENS
    ) -> None:
        chosen = hardware.chosen_precision(precision)
        model = load_whole(models[0], AutoModel, unused_prefixes=("pooler.",), **hardware.loading_options(chosen))
        super().__init__(load_tokenizer(models[0]), model, tokens, chosen)
        self.pooling = pooling
        self.place()

    def __call__(self, texts: list[str]) -> np.ndarray:
        encoding = self.encode(texts)
        lengths = [len(ids) for ids in encoding["input_ids"]]
        return np.array(self.batcher.run(lengths, lambda batch: self.vectors(self.inputs(encoding, batch))))

    def vectors(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        pooled = pool(self.model(**inputs).last_hidden_state, inputs["attention_mask"], self.pooling)
        return torch.nn.functional.normalize(pooled) if self.pooling == "mean" else pooled
