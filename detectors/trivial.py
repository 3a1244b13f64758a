"""The floor that every detector should beat."""

import hashlib


def random(texts: list[str], seed: int = 42) -> list[float]:
    """A probability drawn from a seeded hash, so that a text always gets the same one."""
    digests = (hashlib.blake2b(f"{seed}:{text}".encode(errors="replace"), digest_size=8).digest() for text in texts)
    return [int.from_bytes(digest) / 2**64 for digest in digests]
