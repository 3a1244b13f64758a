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
from evaluator.building.generation.loading import load_on_device
from evaluator.building.generation.sentence_encoder import SentenceEncoder

WINDOW = 500  # tokens that a model reads at once


class Misspelling:
    """Misspells up to 20% of the words, taking first the listed ones that GPT-2 finds likeliest."""

    MODEL = "openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e"

    def __init__(self) -> None:
        self.tokenizer, self.model = load_on_device(AutoModelForCausalLM, *self.MODEL)
        lines = Path(__file__).with_name("misspellings.txt").read_text().splitlines()
        self.misspelt = dict(line.split() for line in lines)

    def __call__(self, text: str, random: Random) -> str:
        """Return the text with its likeliest listed words misspelt."""
        words = list(WORD.finditer(text))
        encoding = self.tokenizer(text)
        ids = encoding["input_ids"]
        losses = [loss for start in range(0, len(ids), WINDOW) for loss in self._losses(ids[start : start + WINDOW])]
        listed = [word for word in words if word[0].lower() in self.misspelt]
        listed.sort(key=lambda word: losses[encoding.char_to_token(word.start())])
        chosen = listed[: math.ceil(0.2 * len(words))]
        return apply(text, ((word.span(), cased_like(word[0], self.misspelt[word[0].lower()])) for word in chosen))

    @torch.inference_mode()
    def _losses(self, ids: list[int]) -> list[float]:
        """Return each token's negative log-likelihood."""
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
        self.tokenizer, self.model = load_on_device(AutoModelForMaskedLM, *self.MODEL, fastest_precision=True)
        self.sentence_encoder = SentenceEncoder()

    def __call__(self, text: str, random: Random) -> str:
        """Return the text with a random choice of its words replaced by their closest fills."""
        encoding = self.tokenizer(text, add_special_tokens=False)
        words = list(WORD.finditer(text))
        # By the token at which a window starts, and then by position in it: the replaceable words of one token.
        windows = defaultdict[int, dict[int, re.Match[str]]](dict)
        for word in words:
            token = encoding.char_to_token(word.start())
            if _replaceable(word[0]) and token is not None and tuple(encoding.token_to_chars(token)) == word.span():
                windows[token - token % WINDOW][token % WINDOW] = word
        candidates = [
            (masked[position], fill)
            for start, masked in windows.items()
            for position, fill in self._fills(encoding["input_ids"][start : start + WINDOW], list(masked))
            if _replaceable(fill) and _same_form(masked[position][0], fill)
        ]
        similarities = self.sentence_encoder.similarities([(word[0], fill) for word, fill in candidates])
        by_similarity = sorted(
            (similarity, word.span(), fill) for similarity, (word, fill) in zip(similarities, candidates, strict=True)
        )
        closest = {span: fill for similarity, span, fill in by_similarity if similarity >= self.MIN_SIMILARITY}
        return apply(text, random.sample(sorted(closest.items()), min(len(closest), len(words) // 2)))

    @torch.inference_mode()
    def _fills(self, ids: list[int], positions: list[int]) -> list[tuple[int, str]]:
        """Mask these positions, and return each likely fill with its position."""
        inputs = torch.tensor(
            [self.tokenizer.cls_token_id, *ids, self.tokenizer.sep_token_id], device=self.model.device
        )
        inputs = inputs.repeat(min(self.PASSES, len(positions)), 1)
        masked = torch.arange(len(positions)) % self.PASSES, torch.tensor(positions) + 1
        inputs[masked] = self.tokenizer.mask_token_id
        hidden_states = self.model.bert(inputs).last_hidden_state[masked]
        probabilities, tokens = self.model.cls(hidden_states).float().softmax(1).topk(20)
        fills = []
        for position, likelihoods, likeliest in zip(positions, probabilities.tolist(), tokens.tolist(), strict=True):
            for probability, token in zip(likelihoods, likeliest, strict=True):
                if probability >= self.MIN_PROBABILITY:
                    fills.append((position, self.tokenizer.convert_ids_to_tokens(token)))
        return fills


def _replaceable(word: str) -> bool:
    """Return whether a word is a lower-case content word."""
    return word.isalpha() and word.islower() and len(word) > 2 and word not in ENGLISH_STOP_WORDS


def _same_form(word: str, fill: str) -> bool:
    """Return whether a fill is inflected like the word, without being a form of that same word."""
    endings_agree = all(word.endswith(ending) == fill.endswith(ending) for ending in ("s", "ed", "ing", "ly"))
    return endings_agree and word[:4] != fill[:4]
