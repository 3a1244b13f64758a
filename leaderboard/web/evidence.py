"""A text cut into pieces, for a page that highlights the evidence for its score."""

from collections.abc import Iterator
from typing import NamedTuple

from detectors.builtin import Explanation as Method
from evaluator.scoring.explaining import MEANINGS, Feature

# A piece is highlighted one step more strongly for each of these that its attribution reaches.
STRENGTH_STEPS = (0.1, 0.3, 0.6)


class Piece(NamedTuple):
    """A stretch of the text with its attribution, and how strongly to highlight it, from 0 to 3."""

    text: str
    attribution: float = 0
    strength: int = 0


class Evidence(NamedTuple):
    """What the template results/evidence.html shows. `meaning` says what the highlights or the features measure."""

    pieces: list[Piece]
    features: list[Feature]
    meaning: str


def evidence_of(text: str, method: Method, spans: list[tuple[int, int, float]], features: list[Feature]) -> Evidence:
    return Evidence(list(_pieces_of(text, spans)), features, MEANINGS[method])


def _pieces_of(text: str, spans: list[tuple[int, int, float]]) -> Iterator[Piece]:
    """Cut the whole text into pieces: the spans that have an attribution, and the plain stretches between them."""
    done = 0
    for start, end, attribution in spans:
        if end > done:  # several tokens can share one character
            strength = sum(abs(attribution) >= step for step in STRENGTH_STEPS)
            yield Piece(text[done:start])
            yield Piece(text[max(start, done) : end], attribution, strength)
            done = end
    yield Piece(text[done:])
