"""A text cut into pieces, for a page that highlights the evidence for its score."""

from collections.abc import Iterator
from typing import NamedTuple

# A piece is highlighted one step more strongly for each of these that its attribution reaches.
STRENGTH_STEPS = (0.1, 0.3, 0.6)


class Piece(NamedTuple):
    """A stretch of the text with its attribution, and how strongly to highlight it, from 0 to 3."""

    text: str
    attribution: float = 0
    strength: int = 0


def pieces_of(text: str, spans: list[tuple[int, int, float]]) -> Iterator[Piece]:
    """Cut the whole text into pieces: the spans that have an attribution, and the plain stretches between them."""
    done = 0
    for start, end, attribution in spans:
        if end > done:  # several tokens can share one character
            strength = sum(abs(attribution) >= step for step in STRENGTH_STEPS)
            yield Piece(text[done:start])
            yield Piece(text[max(start, done) : end], attribution, strength)
            done = end
    yield Piece(text[done:])
