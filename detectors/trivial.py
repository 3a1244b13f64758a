"""The floor that every detector should beat."""

import hashlib

from detectors.examples import Examples, Training
from detectors.storage import load_data, save_data


def random(texts: list[str], seed: int = 42) -> list[float]:
    """Return probabilities drawn from a seeded hash, so that a text always gets the same one."""
    digests = (hashlib.blake2b(f"{seed}:{text}".encode(errors="replace"), digest_size=8).digest() for text in texts)
    return [int.from_bytes(digest) / 2**64 for digest in digests]


class Majority:
    """Gives every text the commonest training label. A tie goes to human."""

    def __init__(self, folder: str) -> None:
        self.label = float(load_data(folder)["label"])

    def __call__(self, texts: list[str]) -> list[float]:
        return [self.label] * len(texts)


def train_majority(examples: Examples, folder: str, seed: int) -> Training:
    save_data(folder, label=int(2 * sum(examples.train.labels) > len(examples.train.labels)))
    yield 1
