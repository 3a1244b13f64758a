"""The Hub adapter: any sequence classifier as a detector."""

import torch
from transformers import AutoModelForSequenceClassification

from detectors.batching import pad
from detectors.pretrained import Pretrained
from detectors.protocol import PrecisionOption, Scale

Encoding = dict[str, list[list[int]]]


class Classifier(Pretrained):
    """Scores a text by the log-odds of the machine classes against the rest.

    For a head with one logit, `machine_classes` is [0] if that logit rises for machine text, and [] if it falls.
    """

    def __init__(self, model: str, machine_classes: list[int], precision: PrecisionOption = "fp32") -> None:
        super().__init__(model, AutoModelForSequenceClassification)
        config = self.model.config
        self.machine = list(machine_classes)
        self.human = [index for index in range(config.num_labels) if index not in self.machine]
        # Regression outputs and independent sigmoids are not the log-odds of one class against another.
        unnormalised = config.problem_type == "regression" or (
            config.problem_type == "multi_label_classification" and config.num_labels > 1
        )
        self.scale: Scale = "raw" if unnormalised else "logit"
        self.pad_id: int | None = getattr(config, "pad_token_id", None)
        if self.pad_id is None or self._padding_moves_scores():
            self.batcher.budget = 0  # one text at a time
        self.place(precision)

    def __call__(self, texts: list[str]) -> list[float]:
        if not texts:
            return []
        encoding = self._encode(texts, self.max_tokens)
        lengths = [len(ids) for ids in encoding["input_ids"]]
        self.truncated = self._count_longer([t for t, n in zip(texts, lengths, strict=True) if n == self.max_tokens])
        return self.batcher.run(lengths, lambda batch: self._log_odds(self._logits(encoding, batch)))

    def _encode(self, texts: list[str], max_tokens: int) -> Encoding:
        # A tokenizer that adds no special tokens would turn an empty text into no input at all.
        stand_in = "" if self.tokenizer.num_special_tokens_to_add() else " "
        filled = [text or stand_in for text in texts]
        return dict(self.tokenizer(filled, truncation=True, max_length=max_tokens, return_attention_mask=True))

    def _count_longer(self, full: list[str]) -> int:
        rows = self._encode(full, self.max_tokens + 1)["input_ids"] if full else []
        return sum(len(ids) > self.max_tokens for ids in rows)

    def _logits(self, encoding: Encoding, batch: list[int]) -> torch.Tensor:
        inputs = {
            name: pad([rows[i] for i in batch], (self.pad_id or 0) if name == "input_ids" else 0, self.model.device)
            for name, rows in encoding.items()
        }
        return self.model(**inputs).logits

    def _log_odds(self, logits: torch.Tensor) -> torch.Tensor:
        if logits.shape[1] == 1:
            return logits[:, 0] if self.machine else -logits[:, 0]
        return logits[:, self.machine].logsumexp(1) - logits[:, self.human].logsumexp(1)

    def _padding_moves_scores(self) -> bool:
        """Some architectures read the last position or ignore the mask. Their scores would depend on the batch."""
        encoding = self._encode(["A short text.", "A text that goes on for longer than the other."], self.max_tokens)
        with torch.inference_mode():
            alone, padded = self._logits(encoding, [0]), self._logits(encoding, [0, 1])
        return not torch.allclose(alone[0], padded[0], rtol=1e-4, atol=1e-4)
