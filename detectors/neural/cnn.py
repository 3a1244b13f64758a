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
MAX_WORDS = 256
EMBEDDING_SIZE = 128
FILTERS = 128
HIDDEN_SIZE = 256
KERNEL_SIZES = (2, 3, 4, 5)
SCORING_BATCH = 64


class Network(nn.Module):
    """Word embeddings, a max-pooled convolution for each kernel size, and a dense head with one logit."""

    def __init__(self, words: list[str]) -> None:
        super().__init__()
        self.word_ids = {word: index for index, word in enumerate(words, UNKNOWN + 1)}
        self.embedding = nn.Embedding(len(words) + 2, EMBEDDING_SIZE, padding_idx=PAD)
        self.filters = nn.ModuleList(
            nn.Sequential(nn.Conv1d(EMBEDDING_SIZE, FILTERS, width, padding=width // 2), nn.BatchNorm1d(FILTERS))
            for width in KERNEL_SIZES
        )
        self.head = nn.Sequential(
            nn.Dropout(0.4),
            nn.Linear(FILTERS * len(KERNEL_SIZES), HIDDEN_SIZE),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Linear(HIDDEN_SIZE, 1),
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv1d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)
        self.to(hardware.best_device())

    def encode(self, texts: list[str]) -> torch.Tensor:
        """Turn texts into word ids. All are padded to one length, so that a score does not depend on its batch."""
        rows = ([self.word_ids.get(word, UNKNOWN) for word in _words(text)] for text in texts)
        return torch.tensor([row + [PAD] * (MAX_WORDS - len(row)) for row in rows], device=self.embedding.weight.device)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        vectors = self.embedding(ids).transpose(1, 2)
        return self.head(torch.cat([convolution(vectors).max(2).values for convolution in self.filters], 1).relu())[
            :, 0
        ]

    def logits(self, ids: torch.Tensor) -> list[float]:
        return torch.cat([self(part) for part in ids.split(SCORING_BATCH)]).tolist()


class Cnn:
    """Scores texts with a trained `Network`."""

    scale = "logit"
    precision = "fp32"
    truncated = 0

    def __init__(self, folder: str) -> None:
        self.network = Network(load_data(folder)["words"]).eval().requires_grad_(False)
        self.network.load_state_dict({name: torch.from_numpy(array) for name, array in load_arrays(folder).items()})
        self.on_gpu = self.network.embedding.weight.is_cuda

    def __call__(self, texts: list[str]) -> list[float]:
        self.truncated = sum(len(text.split(maxsplit=MAX_WORDS)) > MAX_WORDS for text in texts)
        return self.network.logits(self.network.encode(texts)) if texts else []

    def explain(self, text: str) -> Evidence:
        ids = self.network.encode([text])
        baseline_ids = torch.zeros_like(ids)
        base, attributions = integrated_gradients(
            lambda: self.network(ids), [self.network.embedding], ids, baseline_ids
        )
        words = islice(re.finditer(r"\S+", text), MAX_WORDS)
        return Evidence(
            base, [(*word.span(), attribution, 0) for word, attribution in zip(words, attributions, strict=False)]
        )


def train(
    examples: Examples,
    folder: str,
    seed: int,
    *,
    words: int,
    epochs: int,
    batch: int,
    learning_rate: float,
    weight_decay: float,
    clip: float,
    patience: int,
) -> Training:
    """Train a network on the commonest `words` words, and keep the epoch with the best validation AUROC."""
    torch.manual_seed(seed)
    train_split, dev = examples.with_validation(seed)
    counts = Counter(word for text in train_split.texts for word in text.lower().split())
    vocabulary = [word for word, count in counts.most_common(words) if count >= 2]
    network = Network(vocabulary)
    ids = network.encode(train_split.texts)
    dev_ids = network.encode(dev.texts)
    labels = torch.tensor(train_split.labels, dtype=torch.float32, device=ids.device)
    optimizer = torch.optim.Adam(network.parameters(), lr=learning_rate, weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, mode="max", factor=0.5, patience=1)
    loop = TrainingLoop(
        network,
        optimizer,
        losses=lambda rows: [nn.functional.binary_cross_entropy_with_logits(network(ids[rows]), labels[rows])],
        max_grad_norm=clip,
        validate=lambda: roc_auc_score(dev.labels, network.logits(dev_ids)),
        after_epoch=schedule.step,
        patience=patience,
    )
    yield from loop.run(len(labels), batch_size=batch, epochs=epochs)
    save_data(folder, words=vocabulary)
    save_arrays(folder, **{name: value.cpu().numpy() for name, value in network.state_dict().items()})


def _words(text: str) -> list[str]:
    return text.lower().split(maxsplit=MAX_WORDS)[:MAX_WORDS]
