"""Detectors that ask how likely a language model finds the text."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from transformers import AutoModelForCausalLM

from detectors.batching import pad
from detectors.pretrained import Pretrained
from detectors.protocol import PrecisionOption

WINDOW = 512
IGNORED = -100


class Window(NamedTuple):
    """A stretch of one text. Tokens before `first_scored` are context that an earlier window has scored."""

    text: int
    ids: list[int]
    first_scored: int


class Perplexity(Pretrained):
    """Log perplexity: the mean loss per token, with long texts read through a sliding window."""

    scale = "raw"
    higher_is_machine = False

    def __init__(self, model: str, precision: PrecisionOption = "fp32") -> None:
        super().__init__(model, AutoModelForCausalLM)
        self.max_tokens = min(self.max_tokens, WINDOW)
        # Logits take tokens x vocabulary x 4 bytes, which bounds a GPU's batch long before the body does.
        self.batcher.budget = min(self.batcher.budget, 8192)
        self.place(precision)

    def __call__(self, texts: list[str]) -> list[float]:
        rows = self.tokenizer(texts, add_special_tokens=False)["input_ids"] if texts else []
        # The first token is never scored, so a text of under two tokens is read between end-of-text marks.
        end = self.tokenizer.eos_token_id
        rows = [ids if len(ids) > 1 else [end, *ids, end] for ids in rows]
        windows = [window for index, ids in enumerate(rows) for window in self._windows(index, ids)]
        losses = self.batcher.run([len(w.ids) for w in windows], lambda batch: self._loss([windows[i] for i in batch]))
        totals = [0.0] * len(rows)
        for window, loss in zip(windows, losses, strict=True):
            totals[window.text] += loss
        return [total / (len(ids) - 1) for total, ids in zip(totals, rows, strict=True)]

    def _windows(self, index: int, ids: list[int]) -> Iterator[Window]:
        size, stride = self.max_tokens, self.max_tokens // 2
        yield Window(index, ids[:size], 1)
        for start in range(stride, len(ids) - size + stride, stride):
            yield Window(index, ids[start : start + size], size - stride)

    def _loss(self, windows: list[Window]) -> torch.Tensor:
        # Padding is on the right, where a causal model cannot see it, so no mask is needed.
        inputs = pad([w.ids[:-1] for w in windows], 0, self.device)
        targets = pad(
            [[IGNORED] * (w.first_scored - 1) + w.ids[w.first_scored :] for w in windows], IGNORED, self.device
        )
        logits = self.model(input_ids=inputs).logits
        losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), targets.flatten(), ignore_index=IGNORED, reduction="none"
        )
        return losses.view(targets.shape).sum(1)
