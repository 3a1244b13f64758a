"""The two attacks that ask a language model which words to replace."""

import math
import re
from collections import defaultdict
from pathlib import Path
from random import Random

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from evaluator.building.attacks.edits import WORD, apply, cased_like
from evaluator.building.generation.local import load
from evaluator.building.generation.sentence_encoder import SentenceEncoder

WINDOW = 500  # tokens that a model reads at once


class Misspelling:
    """Misspells up to 20% of the words, taking first the listed ones that GPT-2 finds likeliest."""

    MODEL = "openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e"

    def __init__(self) -> None:
        self.tokenizer, self.model = load(AutoModelForCausalLM, *self.MODEL)
        lines = Path(__file__).with_name("misspellings.txt").read_text().splitlines()
        self.misspelt = dict(line.split() for line in lines)

    def __call__(self, text: str, random: Random) -> str:
        words, encoding = list(WORD.finditer(text)), self.tokenizer(text)
        ids = encoding["input_ids"]
        losses = [loss for start in range(0, len(ids), WINDOW) for loss in self._losses(ids[start : start + WINDOW])]
        listed = [word for word in words if word[0].lower() in self.misspelt]
        listed.sort(key=lambda word: losses[encoding.char_to_token(word.start())])
        chosen = listed[: math.ceil(0.2 * len(words))]
        return apply(text, ((word.span(), cased_like(word[0], self.misspelt[word[0].lower()])) for word in chosen))

    @torch.inference_mode()
    def _losses(self, ids: list[int]) -> list[float]:
        inputs = torch.tensor([[self.tokenizer.bos_token_id, *ids]], device=self.model.device)
        logits = self.model(inputs[:, :-1], use_cache=False).logits[0]
        return torch.nn.functional.cross_entropy(logits, inputs[0, 1:], reduction="none").tolist()


class Synonym:
    """Replaces up to half of the words with one of BERT's 20 likeliest fills that is close to it in meaning.

    RAID also asks for the same part of speech and uses fastText vectors. Here a fill must have the same ending, and
    closeness is MiniLM's.
    """

    MODEL = "google-bert/bert-base-cased", "cd5ef92a9fb2f889e972770a36d4ed042daf221e"
    # Each pass masks every sixth candidate, so a word's neighbours stay visible without a pass for each word.
    PASSES = 6
    MIN_PROBABILITY, MIN_SIMILARITY = 0.0025, 0.65

    def __init__(self) -> None:
        self.tokenizer, self.model = load(AutoModelForMaskedLM, *self.MODEL, narrow=True)
        self.meaning = SentenceEncoder()

    def __call__(self, text: str, random: Random) -> str:
        encoding = self.tokenizer(text, add_special_tokens=False)
        words, windows = list(WORD.finditer(text)), defaultdict[int, dict[int, re.Match[str]]](dict)
        for word in words:
            token = encoding.char_to_token(word.start())
            if _replaceable(word[0]) and token is not None and tuple(encoding.token_to_chars(token)) == word.span():
                windows[token - token % WINDOW][token % WINDOW] = word
        options = [
            (masked[position], fill)
            for start, masked in windows.items()
            for position, fill in self._fills(encoding["input_ids"][start : start + WINDOW], list(masked))
            if _replaceable(fill) and _same_form(masked[position][0], fill)
        ]
        similarities = self.meaning.similarities([(word[0], fill) for word, fill in options])
        close = sorted((s, word.span(), fill) for s, (word, fill) in zip(similarities, options, strict=True))
        closest = {span: fill for similarity, span, fill in close if similarity >= self.MIN_SIMILARITY}
        return apply(text, random.sample(sorted(closest.items()), min(len(closest), len(words) // 2)))

    @torch.inference_mode()
    def _fills(self, ids: list[int], positions: list[int]) -> list[tuple[int, str]]:
        inputs = torch.tensor(
            [self.tokenizer.cls_token_id, *ids, self.tokenizer.sep_token_id], device=self.model.device
        )
        inputs = inputs.repeat(min(self.PASSES, len(positions)), 1)
        places = torch.arange(len(positions)) % self.PASSES, torch.tensor(positions) + 1
        inputs[places] = self.tokenizer.mask_token_id
        likeliest = self.model.cls(self.model.bert(inputs).last_hidden_state[places]).float().softmax(1).topk(20)
        return [
            (position, self.tokenizer.convert_ids_to_tokens(token))
            for position, chances, tokens in zip(
                positions, likeliest.values.tolist(), likeliest.indices.tolist(), strict=True
            )
            for chance, token in zip(chances, tokens, strict=True)
            if chance >= self.MIN_PROBABILITY
        ]


def _replaceable(word: str) -> bool:
    return word.isalpha() and word.islower() and len(word) > 2 and word not in ENGLISH_STOP_WORDS


def _same_form(word: str, fill: str) -> bool:
    endings_agree = all(word.endswith(ending) == fill.endswith(ending) for ending in ("s", "ed", "ing", "ly"))
    return endings_agree and word[:4] != fill[:4]
