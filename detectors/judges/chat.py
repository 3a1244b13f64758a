"""One prompt with a gap in it, put to a chat model for many fillings. What comes before the gap is computed once."""

import copy
from typing import Any, NamedTuple

import torch
from transformers import GenerationConfig
from transformers.modeling_outputs import BaseModelOutputWithPast

from detectors import reasoning
from detectors.batching import Batcher, pad
from detectors.likelihood.language_model import LanguageModel
from detectors.protocol import UnfitModelError

# transformers renamed this argument within the versions that are supported.
CACHE = "cache" if "cache" in BaseModelOutputWithPast.__dataclass_fields__ else "past_key_values"
GAP = "\ue000"
# Writing keeps only keys and values for each token, so it affords far larger batches than reading does.
WRITING_TOKENS = {"cpu": 16_384, "cuda": 65_536}


class Reply(NamedTuple):
    text: str
    cut_off: bool


class Prompt:
    """The user says `before`, a filling and `after`. The model's answer begins with `cue`."""

    def __init__(self, model: LanguageModel, before: str, after: str, cue: str = "") -> None:
        self.model, tokenizer = model, model.tokenizer
        if not tokenizer.chat_template:
            raise UnfitModelError("A judge must be a chat model, and this one has no chat template.")
        # Some templates state today's date, which would change the scores from day to day.
        whole = tokenizer.apply_chat_template(
            [{"role": "user", "content": GAP}],
            tokenize=False,
            add_generation_prompt=True,
            date_string="1 Jan 2025",
            enable_thinking=False,
        )
        opening, closing = whole.split(GAP)
        self.reply_opening = reasoning.opened_by(closing + cue)
        self.prefix = tokenizer.encode(opening, add_special_tokens=False) + model.tokens([before])["input_ids"][0]
        self.suffix = tokenizer.encode(after + closing + cue, add_special_tokens=False)
        with torch.inference_mode():
            ids = torch.tensor([self.prefix], device=model.device)
            self.cache = model.model.base_model(input_ids=ids, use_cache=True)[CACHE]
        self.writer = Batcher(WRITING_TOKENS[model.device.type])

    def rows(self, fillings: list[str], room_after: int = 0) -> list[list[int]]:
        """The tokens that follow the prefix."""
        room = self.model.max_tokens - len(self.prefix) - len(self.suffix) - room_after
        if room < 1:
            raise UnfitModelError(f"The model reads {self.model.max_tokens} tokens, which leaves no room for the text.")
        return [ids[:room] + self.suffix for ids in self.model.tokens(fillings)["input_ids"]]

    def next_logits(self, fillings: list[str], choices: list[list[int]]) -> list[list[float]]:
        """For each filling, the highest logit among each choice's tokens."""
        rows = self.rows(fillings)

        def forward(batch: list[int]) -> torch.Tensor:
            ids = pad([rows[i] for i in batch], 0, self.model.device)
            states = self.model.states(ids, use_cache=True, **self._cache_for(batch))
            last = states[range(len(batch)), [len(rows[i]) - 1 for i in batch]]
            return self.model.chosen_logits(last, choices)

        return self.model.batcher.run(list(map(len, rows)), forward)

    def write(self, fillings: list[str], tokens: int) -> list[Reply]:
        """Greedy answers. Padding goes between the prefix and the rest, so that the prefix's cache still holds."""
        rows, tokenizer, device = self.rows(fillings, tokens), self.model.tokenizer, self.model.device
        end = self.model.model.generation_config.eos_token_id
        end = tokenizer.eos_token_id if end is None else end
        blank, ends = tokenizer.eos_token_id, set(end) if isinstance(end, list) else {end}
        self.model.model.generation_config = GenerationConfig(
            max_new_tokens=tokens, do_sample=False, eos_token_id=end, pad_token_id=blank, use_cache=True
        )

        def forward(batch: list[int]) -> list[Reply]:
            gaps = [len(rows[batch[0]]) - len(rows[i]) for i in batch]
            ids = [self.prefix + [blank] * gap + rows[i] for i, gap in zip(batch, gaps, strict=True)]
            mask = [[1] * len(self.prefix) + [0] * gap + [1] * len(rows[i]) for i, gap in zip(batch, gaps, strict=True)]
            written = self.model.model.generate(
                input_ids=torch.tensor(ids, device=device),
                attention_mask=torch.tensor(mask, device=device),
                **self._cache_for(batch),
            )
            return [
                Reply(self.reply_opening + tokenizer.decode(row, skip_special_tokens=True), ends.isdisjoint(row))
                for row in written[:, len(ids[0]) :].tolist()
            ]

        return self.writer.each([len(self.prefix) + len(row) + tokens for row in rows], forward)

    def _cache_for(self, batch: list[int]) -> dict[str, Any]:
        cache = copy.deepcopy(self.cache)
        cache.batch_repeat_interleave(len(batch))
        return {CACHE: cache}
