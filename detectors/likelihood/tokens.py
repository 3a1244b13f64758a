"""The per-token statistics that every likelihood detector reads."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import torch

from detectors.batching import pad
from detectors.likelihood.language_model import LanguageModel
from detectors.likelihood.methods import Statistics
from detectors.protocol import PrecisionOption, UnfitModelError

WINDOW = 512
NOT_SCORED = -1
# Tokens whose logits exist at once.
LOGIT_CHUNK = {"cpu": 256, "cuda": 1024}
# Tokens whose logits are reduced to statistics at once. A CPU is fastest while they stay in its cache.
REDUCTION_CHUNK = {"cpu": 8, "cuda": 1024}


class Window(NamedTuple):
    """A stretch of one text. Tokens before `first_scored` are context that an earlier window has scored."""

    text_index: int
    ids: list[int]
    first_scored: int

    def targets(self) -> list[int]:
        """Return the token that each position predicts, or `NOT_SCORED`."""
        return [NOT_SCORED] * (self.first_scored - 1) + self.ids[self.first_scored :]


class TokenReader:
    """Computes per-token statistics under a scoring model and, optionally, a reference model.

    Every token but a text's first is scored once.
    """

    # How many texts of the last call were longer than one window.
    long_texts = 0

    def __init__(self, models: list[str], precision: PrecisionOption) -> None:
        self.models = [LanguageModel(folder, precision, WINDOW) for folder in models]
        self.scoring_model = self.models[0]
        if any(model.tokenizer.get_vocab() != self.scoring_model.tokenizer.get_vocab() for model in self.models[1:]):
            raise UnfitModelError("The two models have different vocabularies, so their tokens cannot be compared.")
        self.heads = [model.full_vocabulary_head() for model in self.models]
        self.window_size = min(model.max_tokens for model in self.models)
        self.batcher = self.scoring_model.batcher
        self.batcher.budget = min(model.batcher.budget for model in self.models)
        self.precision = self.scoring_model.precision
        self.on_gpu = self.scoring_model.on_gpu

    def read(
        self, texts: list[str], statistics: Collection[str], *, past_end: bool = False, sliding_window: bool = False
    ) -> list[Statistics]:
        """Return the named statistics for each text. A long one is truncated, unless it is read in a `sliding_window`.

        With `past_end`, each array has one more entry, for the position after the text.
        """
        rows = self.scoring_model.tokens(texts)["input_ids"] if texts else []
        # The first token is never scored, so a text of under two tokens is read between end-of-text tokens.
        eos = self.scoring_model.tokenizer.eos_token_id
        rows = [ids if len(ids) > 1 else [eos, *ids, eos] for ids in rows]
        return self.read_ids(rows, statistics, past_end=past_end, sliding_window=sliding_window)

    def read_ids(
        self,
        rows: list[list[int]],
        statistics: Collection[str],
        *,
        past_end: bool = False,
        sliding_window: bool = False,
    ) -> list[Statistics]:
        """Return the named statistics for each row of at least two token ids."""
        self.long_texts = sum(len(ids) > self.window_size for ids in rows)
        names = sorted(statistics)
        windows = [
            window
            for index, ids in enumerate(rows)
            for window in self._windows(index, ids, past_end=past_end, sliding_window=sliding_window)
        ]
        tables = self.batcher.each(
            [len(window.ids) for window in windows], lambda batch: self._measure([windows[i] for i in batch], names)
        )
        tables_by_text: list[list[torch.Tensor]] = [[] for _ in rows]
        for window, table in zip(windows, tables, strict=True):
            tables_by_text[window.text_index].append(table)
        return [dict(zip(names, torch.cat(parts).double().numpy().T, strict=True)) for parts in tables_by_text]

    def _windows(self, text_index: int, ids: list[int], *, past_end: bool, sliding_window: bool) -> Iterator[Window]:
        size = self.window_size
        first_ids = ids[:size]
        if past_end:
            first_ids.append(0)  # any token will do as the extra position's target
        yield Window(text_index, first_ids, first_scored=1)
        if sliding_window:
            stride = size // 2
            for start in range(stride, len(ids) - size + stride, stride):
                yield Window(text_index, ids[start : start + size], first_scored=size - stride)

    def _measure(self, windows: list[Window], names: list[str]) -> tuple[torch.Tensor, ...]:
        """Return a table for each window, with a row for each scored token and a column for each statistic."""
        device = self.scoring_model.device
        inputs = pad([window.ids[:-1] for window in windows], 0, device)
        targets = pad([window.targets() for window in windows], NOT_SCORED, device)
        is_scored = targets != NOT_SCORED
        scored_targets = targets[is_scored]
        states = [model.states(inputs)[is_scored] for model in self.models]
        # Chunks of equal size, since a short last one would cost nearly as much as a full one.
        chunk_count = math.ceil(len(scored_targets) / LOGIT_CHUNK[device.type])
        chunks = zip(*(tensor.tensor_split(chunk_count) for tensor in (scored_targets, *states)), strict=True)
        tables = []
        for chunk_targets, *chunk_states in chunks:
            logits = [head(part) for head, part in zip(self.heads, chunk_states, strict=True)]
            splits = (tensor.split(REDUCTION_CHUNK[device.type]) for tensor in (chunk_targets, *logits))
            tables += [_reduce(names, *parts) for parts in zip(*splits, strict=True)]
        return torch.cat(tables).cpu().split([len(window.ids) - window.first_scored for window in windows])


def _reduce(names: list[str], targets: torch.Tensor, *logits: torch.Tensor) -> torch.Tensor:
    """Reduce each model's logits to the named statistics, which `methods.Statistics` defines."""
    log_probabilities = [each.log_softmax(1, dtype=torch.float32) for each in logits]
    log_p, log_q = log_probabilities[0], log_probabilities[-1]
    columns = {
        "likelihood": log_p.gather(1, targets[:, None])[:, 0],
        "reference": log_q.gather(1, targets[:, None])[:, 0],
    }
    if "rank" in names:  # counted in floats, which is several times faster than in booleans
        columns["rank"] = 1 + (log_p - columns["likelihood"][:, None]).sign_().clamp_(min=0).sum(1)
    if "expected" in names:
        weighted = log_q.exp().mul_(log_p)
        columns["expected"] = weighted.sum(1)
        if "variance" in names:
            columns["variance"] = weighted.mul_(log_p).sum(1) - columns["expected"] ** 2
    return torch.stack([columns[name] for name in names], 1)
