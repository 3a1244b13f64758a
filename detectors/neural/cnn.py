"""A one-dimensional convolutional network over words, with filters of several widths."""

import re
from collections import Counter
from itertools import islice

import torch
from sklearn.metrics import roc_auc_score
from torch import nn

from detectors import hardware
from detectors.examples import Examples, Training
from detectors.neural.attribution import integrated_gradients
from detectors.neural.training_loop import TrainingLoop
from detectors.protocol import Evidence
from detectors.storage import load_arrays, load_data, save_arrays, save_data

PAD, UNKNOWN = 0, 1
LENGTH, WIDTH, FILTERS, DENSE = 256, 128, 128, 256
FILTER_WIDTHS = (2, 3, 4, 5)
SCORING_BATCH = 64


class Network(nn.Module):
    def __init__(self, words: list[str]) -> None:
        super().__init__()
        self.numbers = {word: number for number, word in enumerate(words, UNKNOWN + 1)}
        self.embedding = nn.Embedding(len(words) + 2, WIDTH, PAD)
        self.filters = nn.ModuleList(
            nn.Sequential(nn.Conv1d(WIDTH, FILTERS, width, padding=width // 2), nn.BatchNorm1d(FILTERS))
            for width in FILTER_WIDTHS
        )
        self.head = nn.Sequential(
            nn.Dropout(0.4),
            nn.Linear(FILTERS * len(FILTER_WIDTHS), DENSE),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Linear(DENSE, 1),
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv1d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)
        self.to(hardware.best_device())

    def encode(self, texts: list[str]) -> torch.Tensor:
        """Every text is padded to the same length, so that its score does not depend on its batch."""
        rows = ([self.numbers.get(word, UNKNOWN) for word in _words(text)] for text in texts)
        return torch.tensor([row + [PAD] * (LENGTH - len(row)) for row in rows], device=self.embedding.weight.device)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        vectors = self.embedding(ids).transpose(1, 2)
        return self.head(torch.cat([each(vectors).max(2).values for each in self.filters], 1).relu())[:, 0]

    def logits(self, ids: torch.Tensor) -> list[float]:
        return torch.cat([self(part) for part in ids.split(SCORING_BATCH)]).tolist()


class Cnn:
    scale = "logit"
    precision = "fp32"
    truncated = 0

    def __init__(self, folder: str) -> None:
        self.network = Network(load_data(folder)["words"]).eval().requires_grad_(False)
        self.network.load_state_dict({name: torch.from_numpy(array) for name, array in load_arrays(folder).items()})
        self.on_gpu = self.network.embedding.weight.is_cuda

    def __call__(self, texts: list[str]) -> list[float]:
        self.truncated = sum(len(text.split(maxsplit=LENGTH)) > LENGTH for text in texts)
        return self.network.logits(self.network.encode(texts)) if texts else []

    def explain(self, text: str) -> Evidence:
        ids = self.network.encode([text])
        blank = torch.zeros_like(ids)
        base, shares = integrated_gradients(lambda: self.network(ids), [self.network.embedding], ids, blank)
        words = islice(re.finditer(r"\S+", text), LENGTH)
        return Evidence(base, [(*word.span(), share, 0) for word, share in zip(words, shares, strict=False)])


def train(
    examples: Examples,
    folder: str,
    seed: int,
    *,
    words: int,
    epochs: int,
    batch: int,
    rate: float,
    decay: float,
    clip: float,
    patience: int,
) -> Training:
    torch.manual_seed(seed)
    texts, dev = examples.with_validation(seed)
    counts = Counter(word for text in texts.texts for word in text.lower().split())
    vocabulary = [word for word, count in counts.most_common(words) if count >= 2]
    network = Network(vocabulary)
    ids, dev_ids = network.encode(texts.texts), network.encode(dev.texts)
    labels = torch.tensor(texts.labels, dtype=torch.float32, device=ids.device)
    optimizer = torch.optim.Adam(network.parameters(), rate, weight_decay=decay, fused=True)
    yield from TrainingLoop(
        network,
        optimizer,
        lambda rows: [nn.functional.binary_cross_entropy_with_logits(network(ids[rows]), labels[rows])],
        clip,
        validate=lambda: roc_auc_score(dev.labels, network.logits(dev_ids)),
        after_epoch=torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, "max", factor=0.5, patience=1).step,
        patience=patience,
    ).run(len(labels), batch, epochs)
    save_data(folder, words=vocabulary)
    save_arrays(folder, **{name: value.cpu().numpy() for name, value in network.state_dict().items()})


def _words(text: str) -> list[str]:
    return text.lower().split(maxsplit=LENGTH)[:LENGTH]
