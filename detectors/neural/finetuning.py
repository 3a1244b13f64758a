"""Fine-tuning an encoder into an ordinary two-class checkpoint."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch
import transformers
from transformers import AutoModelForSequenceClassification

from detectors import hardware
from detectors.examples import Examples, Labelled, Training
from detectors.neural.training_loop import TrainingLoop
from detectors.pretrained import Encoding, Pretrained, load_config, load_partly, load_tokenizer

LABELS = {0: "human", 1: "machine"}
# What BERT's family and DistilBERT call their hidden and attention dropout.
DROPOUTS = ("hidden_dropout_prob", "attention_probs_dropout_prob", "dropout", "attention_dropout")
# Tokens that go forwards and backwards at once.
MICRO_BATCH_TOKENS = {"cpu": 1024, "cuda": 8192}


class TrainableClassifier(Pretrained):
    """A pretrained encoder with a new two-class head, ready to be fine-tuned."""

    def __init__(self, folder: str, *, max_tokens: int, dropout: float, half_precision: bool) -> None:
        config = load_config(folder)
        config.update({name: dropout for name in DROPOUTS if hasattr(config, name)})
        label_ids = {name: index for index, name in LABELS.items()}
        config.update({"id2label": LABELS, "label2id": label_ids, "problem_type": None})
        model, _ = load_partly(folder, AutoModelForSequenceClassification, config=config, new_head=True)
        super().__init__(load_tokenizer(folder), model, max_tokens)
        self.tokenizer.model_max_length = self.max_tokens  # saved with it, so that it is scored as it was trained
        self.precision = hardware.fastest_precision(self.device) if half_precision else "fp32"
        if not self.on_gpu:  # with dropout, torch's own attention falls back to fp32 there
            self.model.set_attn_implementation("eager")
        self.model.to(self.device)

    def losses(self, encoding: Encoding, labels: torch.Tensor, rows: list[int]) -> Iterator[torch.Tensor]:
        """Yield the losses of a batch's micro-batches, which add up to its mean loss.

        Each holds texts of similar length, which gives the same gradient without most of the padding.
        """
        remaining = sorted(rows, key=lambda row: -len(encoding["input_ids"][row]))
        while remaining:
            size = max(1, MICRO_BATCH_TOKENS[self.device.type] // len(encoding["input_ids"][remaining[0]]))
            micro_batch, remaining = remaining[:size], remaining[size:]
            with self._autocast():
                logits = self.logits(self.inputs(encoding, micro_batch))
            yield torch.nn.functional.cross_entropy(logits.float(), labels[micro_batch], reduction="sum") / len(rows)

    def accuracy(self, dev: Labelled) -> float:
        encoding = self.encode(dev.texts)
        with self._autocast():
            predictions = self.batcher.run(
                [len(ids) for ids in encoding["input_ids"]],
                lambda batch: self.logits(self.inputs(encoding, batch)).argmax(1),
            )
        return sum(prediction == label for prediction, label in zip(predictions, dev.labels, strict=True)) / len(
            predictions
        )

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
    learning_rate: float,
    weight_decay: float,
    warmup: float,
    linear_schedule: bool,
    dropout: float,
    clip: float,
    tokens: int,
    half_precision: bool,
    keep_best: bool,
) -> Training:
    """Fine-tune the first of `models`, and save it with its tokenizer.

    `warmup` is a number of steps or, under 1, a share of them. `keep_best` keeps the epoch with the best validation
    accuracy instead of the last.
    """
    torch.manual_seed(seed)
    classifier = TrainableClassifier(models[0], max_tokens=tokens, dropout=dropout, half_precision=half_precision)
    train_split, dev = examples.with_validation(seed) if keep_best else examples
    encoding = classifier.encode(train_split.texts)
    labels = torch.tensor(train_split.labels, device=classifier.device)
    parameters = list(classifier.model.parameters())
    groups = [  # as in transformers' Trainer, biases and norms do not decay
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=learning_rate, fused=True)
    steps = epochs * math.ceil(len(labels) / batch)
    schedule = transformers.get_scheduler(
        "linear" if linear_schedule else "constant_with_warmup",
        optimizer,
        num_warmup_steps=math.ceil(warmup * steps if warmup < 1 else warmup),
        num_training_steps=steps,
    )
    loop = TrainingLoop(
        classifier.model,
        optimizer,
        losses=lambda rows: classifier.losses(encoding, labels, rows),
        max_grad_norm=clip,
        scaler=torch.amp.GradScaler(enabled=classifier.precision == "fp16"),
        after_step=schedule.step,
        validate=(lambda: classifier.accuracy(dev)) if keep_best and dev else None,
    )
    yield from loop.run(len(labels), batch_size=batch, epochs=epochs)
    classifier.model.save_pretrained(folder)
    classifier.tokenizer.save_pretrained(folder)
