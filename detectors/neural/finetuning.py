"""Fine-tuning an encoder into an ordinary two-class checkpoint."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForSequenceClassification

from detectors import hardware
from detectors.examples import Examples, Labelled, Training
from detectors.neural.training_loop import TrainingLoop
from detectors.pretrained import SAFELY, Pretrained, load_partly, load_tokenizer

LABELS = {0: "human", 1: "machine"}
# What BERT's family and DistilBERT call their hidden and attention dropout.
DROPOUTS = ("hidden_dropout_prob", "attention_probs_dropout_prob", "dropout", "attention_dropout")
# Tokens that go forwards and backwards at once.
PART_TOKENS = {"cpu": 1024, "cuda": 8192}


class Learner(Pretrained):
    def __init__(self, folder: str, tokens: int, dropout: float, half: bool) -> None:
        config = AutoConfig.from_pretrained(folder, **SAFELY)
        config.update({name: dropout for name in DROPOUTS if hasattr(config, name)})
        config.update({"id2label": LABELS, "label2id": {v: k for k, v in LABELS.items()}, "problem_type": None})
        model, _ = load_partly(folder, AutoModelForSequenceClassification, config=config, new_head=True)
        super().__init__(load_tokenizer(folder), model, tokens)
        self.tokenizer.model_max_length = self.max_tokens  # saved with it, so that it is scored as it was trained
        self.precision = hardware.fastest_precision(self.device) if half else "fp32"
        if not self.on_gpu:  # with dropout, torch's own attention falls back to fp32 there
            self.model.set_attn_implementation("eager")
        self.model.to(self.device)

    def losses(self, encoding: Any, labels: torch.Tensor, rows: list[int]) -> Iterator[torch.Tensor]:
        """The batch is random, but runs as parts of similar length: the same gradient, without most of the padding."""
        rest = sorted(rows, key=lambda row: -len(encoding["input_ids"][row]))
        while rest:
            size = max(1, PART_TOKENS[self.device.type] // len(encoding["input_ids"][rest[0]]))
            part, rest = rest[:size], rest[size:]
            with self._autocast():
                logits = self.logits(self.inputs(encoding, part))
            yield torch.nn.functional.cross_entropy(logits.float(), labels[part], reduction="sum") / len(rows)

    def accuracy(self, dev: Labelled) -> float:
        encoding = self.encode(dev.texts)
        with self._autocast():
            guesses = self.batcher.run(
                [len(ids) for ids in encoding["input_ids"]],
                lambda batch: self.logits(self.inputs(encoding, batch)).argmax(1),
            )
        return sum(guess == label for guess, label in zip(guesses, dev.labels, strict=True)) / len(guesses)

    def _autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, hardware.DTYPES[self.precision], enabled=self.precision != "fp32")


def train(
    examples: Examples,
    folder: str,
    seed: int,
    models: list[str],
    *,
    epochs: int,
    batch: int,
    rate: float,
    decay: float,
    warmup: float,
    linear_schedule: bool,
    dropout: float,
    clip: float,
    tokens: int,
    half_precision: bool,
    keep_best: bool,
) -> Training:
    """`warmup` is a number of steps or, under 1, a share of them."""
    torch.manual_seed(seed)
    learner = Learner(models[0], tokens, dropout, half_precision)
    texts, dev = examples.with_validation(seed) if keep_best else examples
    encoding, labels = learner.encode(texts.texts), torch.tensor(texts.labels, device=learner.device)
    parameters = list(learner.model.parameters())
    groups = [  # as in transformers' Trainer, biases and norms do not decay
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, rate, fused=True)
    steps = epochs * math.ceil(len(labels) / batch)
    schedule = transformers.get_scheduler(
        "linear" if linear_schedule else "constant_with_warmup",
        optimizer,
        math.ceil(warmup * steps if warmup < 1 else warmup),
        steps,
    )
    yield from TrainingLoop(
        learner.model,
        optimizer,
        lambda rows: learner.losses(encoding, labels, rows),
        clip,
        torch.amp.GradScaler(enabled=learner.precision == "fp16"),
        after_step=schedule.step,
        validate=(lambda: learner.accuracy(dev)) if keep_best and dev else None,
    ).run(len(labels), batch, epochs)
    learner.model.save_pretrained(folder)
    learner.tokenizer.save_pretrained(folder)
