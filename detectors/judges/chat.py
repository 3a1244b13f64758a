"""One prompt template, put to a chat model for many texts. The KV cache of the shared prefix is computed once."""

import copy
from typing import NamedTuple

import torch
from transformers import Cache, GenerationConfig
from transformers.modeling_outputs import BaseModelOutputWithPast

from detectors import reasoning
from detectors.batching import Batcher, pad
from detectors.likelihood.language_model import LanguageModel
from detectors.protocol import UnfitModelError

# transformers renamed this argument within the versions that are supported.
CACHE_ARGUMENT = "cache" if "cache" in BaseModelOutputWithPast.__dataclass_fields__ else "past_key_values"
PLACEHOLDER = "\ue000"
# Generation keeps only keys and values for each token, so it affords far larger batches than scoring does.
GENERATION_TOKENS = {"cpu": 16_384, "cuda": 65_536}


class Reply(NamedTuple):
    """What the model generated, and whether the token limit ended it."""

    text: str
    cut_off: bool


class Prompt:
    """A chat prompt in which the user says `before`, some content and `after`. The answer begins with `cue`."""

    def __init__(self, model: LanguageModel, before: str, after: str, cue: str = "") -> None:
        self.model = model
        tokenizer = model.tokenizer
        if not tokenizer.chat_template:
            raise UnfitModelError("A judge must be a chat model, and this one has no chat template.")
        # Some templates state today's date, which would change the scores from day to day.
        template = tokenizer.apply_chat_template(
            [{"role": "user", "content": PLACEHOLDER}],
            tokenize=False,
            add_generation_prompt=True,
            date_string="1 Jan 2025",
            enable_thinking=False,
        )
        opening, closing = template.split(PLACEHOLDER)
        self.reply_opening = reasoning.opened_by(closing + cue)
        self.prefix = tokenizer.encode(opening, add_special_tokens=False) + model.tokens([before])["input_ids"][0]
        self.suffix = tokenizer.encode(after + closing + cue, add_special_tokens=False)
        with torch.inference_mode():
            ids = torch.tensor([self.prefix], device=model.device)
            self.cache = model.model.base_model(input_ids=ids, use_cache=True)[CACHE_ARGUMENT]
        self.generation_batcher = Batcher(GENERATION_TOKENS[model.device.type])

    def rows(self, contents: list[str], reserved_tokens: int = 0) -> list[list[int]]:
        """Return the tokens that follow the prefix for each content, truncated to leave `reserved_tokens` free."""
        room = self.model.max_tokens - len(self.prefix) - len(self.suffix) - reserved_tokens
        if room < 1:
            raise UnfitModelError(f"The model reads {self.model.max_tokens} tokens, which leaves no room for the text.")
        return [ids[:room] + self.suffix for ids in self.model.tokens(contents)["input_ids"]]

    def next_logits(self, contents: list[str], choices: list[list[int]]) -> list[list[float]]:
        """Return, for each content, the highest next-token logit among each choice's tokens."""
        rows = self.rows(contents)

        def forward(batch: list[int]) -> torch.Tensor:
            ids = pad([rows[i] for i in batch], 0, self.model.device)
            states = self.model.states(ids, use_cache=True, **self._cache_for(batch))
            last = states[range(len(batch)), [len(rows[i]) - 1 for i in batch]]
            return self.model.chosen_logits(last, choices)

        return self.model.batcher.run(list(map(len, rows)), forward)

    def generate(self, contents: list[str], max_new_tokens: int) -> list[Reply]:
        """Generate a greedy reply for each content.

        Padding goes between the prefix and the rest, so that the prefix's cache still holds.
        """
        rows = self.rows(contents, max_new_tokens)
        tokenizer = self.model.tokenizer
        network = self.model.model
        pad_id = tokenizer.eos_token_id
        eos = network.generation_config.eos_token_id
        if eos is None:
            eos = tokenizer.eos_token_id
        eos_ids = set(eos) if isinstance(eos, list) else {eos}
        network.generation_config = GenerationConfig(
            max_new_tokens=max_new_tokens, do_sample=False, eos_token_id=eos, pad_token_id=pad_id, use_cache=True
        )

        def forward(batch: list[int]) -> list[Reply]:
            longest = len(rows[batch[0]])
            ids = []
            mask = []
            for index in batch:
                row = rows[index]
                padding = longest - len(row)
                ids.append(self.prefix + [pad_id] * padding + row)
                mask.append([1] * len(self.prefix) + [0] * padding + [1] * len(row))
            generated = network.generate(
                input_ids=torch.tensor(ids, device=self.model.device),
                attention_mask=torch.tensor(mask, device=self.model.device),
                **self._cache_for(batch),
            )
            return [
                Reply(
                    text=self.reply_opening + tokenizer.decode(new_ids, skip_special_tokens=True),
                    cut_off=eos_ids.isdisjoint(new_ids),
                )
                for new_ids in generated[:, len(ids[0]) :].tolist()
            ]

        return self.generation_batcher.each([len(self.prefix) + len(row) + max_new_tokens for row in rows], forward)

    def _cache_for(self, batch: list[int]) -> dict[str, Cache]:
        """Return the model's argument for a fresh copy of the prefix's cache, repeated for each row of the batch."""
        cache = copy.deepcopy(self.cache)
        cache.batch_repeat_interleave(len(batch))
        return {CACHE_ARGUMENT: cache}
