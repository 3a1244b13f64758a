"""How close two texts are in meaning, by a small sentence-embedding model."""

import torch
from transformers import AutoModel

from detectors import hardware
from detectors.batching import Batcher, pad
from evaluator.generation.local import load

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"


class Meaning:
    def __init__(self) -> None:
        self.tokenizer, self.model = load(AutoModel, MODEL, REVISION)
        self.batcher = Batcher(hardware.token_budget(self.model.device))

    def similarities(self, pairs: list[tuple[str, str]]) -> list[float]:
        """The cosine between the two texts of each pair."""
        if not pairs:
            return []
        rows = self.tokenizer([text for pair in pairs for text in pair], truncation=True, max_length=256)["input_ids"]
        sides = rows[0::2], rows[1::2]

        def cosines(batch: list[int]) -> torch.Tensor:
            left, right = (self._embed([side[index] for index in batch]) for side in sides)
            return torch.cosine_similarity(left, right)

        return self.batcher.run([max(len(a), len(b)) for a, b in zip(*sides, strict=True)], cosines)

    def _embed(self, rows: list[list[int]]) -> torch.Tensor:
        ids = pad(rows, self.tokenizer.pad_token_id, self.model.device)
        mask = ids != self.tokenizer.pad_token_id
        return (self.model(input_ids=ids, attention_mask=mask).last_hidden_state * mask[..., None]).sum(1)
