"""RoBERTa-Sentinel: a small network on a frozen encoder's first token."""

import math
from collections.abc import Generator

import torch
from torch import nn

from detectors.examples import Examples, Training
from detectors.features.embedding import Embedding
from detectors.neural.attribution import explain_tokens
from detectors.neural.training_loop import TrainingLoop
from detectors.protocol import Evidence, PrecisionOption, UsesBackbone
from detectors.storage import load_arrays, save_arrays

MAX_TOKENS = 512
TEXTS_PER_STEP = 128
FINAL_LEARNING_RATE = 1e-6


def _head(encoder: Embedding, dropout: float = 0) -> nn.Module:
    width = encoder.model.config.hidden_size
    layers = nn.Linear(width, width), nn.GELU(), nn.Dropout(dropout), nn.Linear(width, 2)
    return nn.Sequential(*layers).to(encoder.device)


class Sentinel(UsesBackbone):
    """Scores a text by a trained two-layer head on the frozen encoder's first-token state."""

    scale = "logit"

    def __init__(self, folder: str, models: list[str], precision: PrecisionOption = "fp32") -> None:
        self.backbone = Embedding(models, precision, pooling="first", tokens=MAX_TOKENS)
        self.head = _head(self.backbone).requires_grad_(False)
        self.head.load_state_dict({name: torch.from_numpy(array) for name, array in load_arrays(folder).items()})

    def __call__(self, texts: list[str]) -> list[float]:
        return self._log_odds(_states(self.backbone, texts)).tolist() if texts else []

    def explain(self, text: str) -> Evidence:
        return explain_tokens(self.backbone, text, lambda inputs: self._log_odds(self.backbone.vectors(inputs)))

    def _log_odds(self, states: torch.Tensor) -> torch.Tensor:
        return self.head(states).diff()[:, 0]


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
    dropout: float,
) -> Training:
    """Train the head. The encoder is frozen, so each text goes through it once rather than once an epoch."""
    torch.manual_seed(seed)
    encoder = Embedding(models, "fastest", pooling="first", tokens=MAX_TOKENS)
    states = yield from _all_states(encoder, examples.train.texts)
    head = _head(encoder, dropout)
    labels = torch.tensor(examples.train.labels, device=encoder.device)
    optimizer = torch.optim.AdamW(head.parameters(), lr=learning_rate, weight_decay=weight_decay)
    steps = epochs * math.ceil(len(labels) / batch)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=steps, eta_min=FINAL_LEARNING_RATE)
    loop = TrainingLoop(
        head,
        optimizer,
        losses=lambda rows: [nn.functional.cross_entropy(head(states[rows]), labels[rows])],
        after_step=schedule.step,
    )
    yield from (0.9 + share / 10 for share in loop.run(len(labels), batch_size=batch, epochs=epochs))
    save_arrays(folder, **{name: value.cpu().numpy() for name, value in head.state_dict().items()})


def _states(encoder: Embedding, texts: list[str]) -> torch.Tensor:
    return torch.tensor(encoder(texts), dtype=torch.float32, device=encoder.device)


def _all_states(encoder: Embedding, texts: list[str]) -> Generator[float, None, torch.Tensor]:
    """Return every text's state, and yield progress meanwhile. This is nine tenths of the training."""
    parts = []
    for start in range(0, len(texts), TEXTS_PER_STEP):
        yield 0.9 * start / len(texts)
        parts.append(_states(encoder, texts[start : start + TEXTS_PER_STEP]))
    return torch.cat(parts)
