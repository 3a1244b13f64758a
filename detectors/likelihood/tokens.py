"""The per-token statistics that every likelihood detector reads."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import torch

from detectors.batching import pad
from detectors.likelihood.language_model import LanguageModel
from detectors.likelihood.methods import Statistics
from detectors.protocol import PrecisionOption, UnfitModelError

WINDOW = 512
# Tokens whose logits exist at once, and tokens reduced at once. A CPU is fastest while the latter stay in its cache.
CHUNKS = {"cpu": (256, 8), "cuda": (1024, 1024)}


class Window(NamedTuple):
    """A stretch of one text. Tokens before `first_scored` are context that an earlier window has scored."""

    text: int
    ids: list[int]
    first_scored: int


class TokenReader:
    """Every token but a text's first is scored once. With `slide` a long text is read whole, and otherwise cut."""

    truncated = 0

    def __init__(self, models: list[str], precision: PrecisionOption, *, slide: bool = False) -> None:
        self.models = [LanguageModel(folder, precision, WINDOW) for folder in models]
        self.first, self.slide = self.models[0], slide
        if any(model.tokenizer.get_vocab() != self.first.tokenizer.get_vocab() for model in self.models[1:]):
            raise UnfitModelError("The two models have different vocabularies, so their tokens cannot be compared.")
        self.heads = [model.whole_head() for model in self.models]
        self.size = min(model.max_tokens for model in self.models)
        self.first.batcher.budget = min(model.batcher.budget for model in self.models)
        self.precision, self.on_gpu = self.first.precision, self.first.on_gpu

    def read(self, texts: list[str], wanted: Collection[str], *, past_end: bool = False) -> list[Statistics]:
        """With `past_end`, each array has one more entry, for the position after the text."""
        rows = self.first.tokens(texts)["input_ids"] if texts else []
        # The first token is never scored, so a text of under two tokens is read between end-of-text marks.
        end = self.first.tokenizer.eos_token_id
        return self.read_ids([ids if len(ids) > 1 else [end, *ids, end] for ids in rows], wanted, past_end=past_end)

    def read_ids(self, rows: list[list[int]], wanted: Collection[str], *, past_end: bool = False) -> list[Statistics]:
        self.truncated = 0 if self.slide else sum(len(ids) > self.size for ids in rows)
        names = sorted(wanted)
        windows = [window for index, ids in enumerate(rows) for window in self._windows(index, ids, past_end)]
        tables = self.first.batcher.each(
            [len(window.ids) for window in windows], lambda batch: self._measure([windows[i] for i in batch], names)
        )
        pieces: list[list[torch.Tensor]] = [[] for _ in rows]
        for window, table in zip(windows, tables, strict=True):
            pieces[window.text].append(table)
        return [dict(zip(names, torch.cat(parts).double().numpy().T, strict=True)) for parts in pieces]

    def _windows(self, index: int, ids: list[int], past_end: bool) -> Iterator[Window]:
        size, stride = self.size, self.size // 2
        yield Window(index, ids[:size] + [0] * past_end, 1)
        for start in range(stride, len(ids) - size + stride if self.slide else 0, stride):
            yield Window(index, ids[start : start + size], size - stride)

    def _measure(self, windows: list[Window], names: list[str]) -> tuple[torch.Tensor, ...]:
        device = self.first.device
        inputs = pad([w.ids[:-1] for w in windows], 0, device)
        targets = pad([[-1] * (w.first_scored - 1) + w.ids[w.first_scored :] for w in windows], -1, device)
        scored = targets >= 0
        columns = [targets[scored], *(model.states(inputs)[scored] for model in self.models)]
        held, reduced = CHUNKS[device.type]
        table = []
        # Chunks of equal size, since a short last one would cost nearly as much as a full one.
        for tokens, *states in zip(*(c.tensor_split(-(-len(c) // held)) for c in columns), strict=True):
            logits = [head(part) for head, part in zip(self.heads, states, strict=True)]
            table += [_reduce(names, *few) for few in zip(*(c.split(reduced) for c in (tokens, *logits)), strict=True)]
        return torch.cat(table).cpu().split([len(w.ids) - w.first_scored for w in windows])


def _reduce(names: list[str], tokens: torch.Tensor, *logits: torch.Tensor) -> torch.Tensor:
    logs = [each.log_softmax(1, dtype=torch.float32) for each in logits]
    log_p, log_q = logs[0], logs[-1]
    found = {"likelihood": log_p.gather(1, tokens[:, None])[:, 0], "second": log_q.gather(1, tokens[:, None])[:, 0]}
    if "rank" in names:  # counted in floats, which is several times faster than in booleans
        found["rank"] = 1 + (log_p - found["likelihood"][:, None]).sign_().clamp_(min=0).sum(1)
    if "expected" in names:
        weighted = log_q.exp().mul_(log_p)
        found["expected"] = weighted.sum(1)
        if "variance" in names:
            found["variance"] = weighted.mul_(log_p).sum(1) - found["expected"] ** 2
    return torch.stack([found[name] for name in names], 1)
