"""The one training loop."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from detectors.examples import Training
from detectors.protocol import UnfitDataError


@dataclass
class TrainingLoop:
    """`losses` gives a batch's mean loss in parts that add up to it, so that a batch need not fit in memory at once.

    With `validate`, the weights of the epoch that it rates highest are kept, and training stops after `patience`
    epochs without a better one. `after_epoch` is told each rating.
    """

    model: nn.Module
    optimizer: torch.optim.Optimizer
    losses: Callable[[list[int]], Iterable[torch.Tensor]]
    clip: float = 0
    scaler: Any = None
    after_step: Callable[[], None] = lambda: None
    validate: Callable[[], float] | None = None
    after_epoch: Callable[[float], None] = lambda rating: None
    patience: float = math.inf

    def run(self, size: int, batch: int, epochs: int) -> Training:
        scaler = self.scaler or torch.amp.GradScaler(enabled=False)
        best, best_epoch, weights = -math.inf, 0, None
        for epoch in range(epochs):
            self.model.train()
            for number, rows in enumerate(torch.randperm(size).split(batch), 1):
                self._step(rows.tolist(), scaler)
                yield (epoch + min(1, number * batch / size)) / epochs
            self.model.eval()
            if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
                raise UnfitDataError("Training diverged. Set a lower rate.")
            if self.validate:
                with torch.no_grad():
                    self.after_epoch(rating := self.validate())
                if rating > best:
                    best, best_epoch = rating, epoch
                    weights = {name: value.to("cpu", copy=True) for name, value in self.model.state_dict().items()}
                elif epoch - best_epoch >= self.patience:
                    break
        if weights:
            self.model.load_state_dict(weights)

    def _step(self, rows: list[int], scaler: Any) -> None:
        for loss in self.losses(rows):
            scaler.scale(loss).backward()
        if self.clip:
            scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.model.parameters(), self.clip)
        scaler.step(self.optimizer)
        scaler.update()
        self.optimizer.zero_grad()
        self.after_step()
