"""The training loop that every neural built-in shares."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import nn

from detectors.examples import Training
from detectors.protocol import UnfitDataError


@dataclass
class TrainingLoop:
    """Trains a model on shuffled mini-batches, with optional gradient clipping and early stopping."""

    model: nn.Module
    optimizer: torch.optim.Optimizer
    # Gives a batch's mean loss in parts that add up to it, so that a batch need not fit in memory at once.
    losses: Callable[[list[int]], Iterable[torch.Tensor]]
    # Zero turns clipping off.
    max_grad_norm: float = 0
    scaler: torch.amp.GradScaler | None = None
    after_step: Callable[[], None] = lambda: None
    # Gives a validation metric after each epoch. The weights of the epoch with the highest one are kept.
    validate: Callable[[], float] | None = None
    after_epoch: Callable[[float], None] = lambda metric: None
    # Training stops after this many epochs without a higher metric.
    patience: float = math.inf

    def run(self, example_count: int, *, batch_size: int, epochs: int) -> Training:
        """Train, and yield the share done after each step."""
        scaler = self.scaler or torch.amp.GradScaler(enabled=False)
        best_metric = -math.inf
        best_epoch = 0
        best_weights = None
        for epoch in range(epochs):
            self.model.train()
            for step, rows in enumerate(torch.randperm(example_count).split(batch_size), 1):
                self._step(rows.tolist(), scaler)
                yield (epoch + min(1, step * batch_size / example_count)) / epochs
            self.model.eval()
            if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
                raise UnfitDataError("Training diverged. Set a lower rate.")
            if self.validate:
                with torch.no_grad():
                    metric = self.validate()
                self.after_epoch(metric)
                if metric > best_metric:
                    best_metric = metric
                    best_epoch = epoch
                    best_weights = {name: value.to("cpu", copy=True) for name, value in self.model.state_dict().items()}
                elif epoch - best_epoch >= self.patience:
                    break
        if best_weights:
            self.model.load_state_dict(best_weights)

    def _step(self, rows: list[int], scaler: torch.amp.GradScaler) -> None:
        for loss in self.losses(rows):
            scaler.scale(loss).backward()
        if self.max_grad_norm:
            scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.model.parameters(), self.max_grad_norm)
        scaler.step(self.optimizer)
        scaler.update()
        self.optimizer.zero_grad()
        self.after_step()
