"""The independence test: whether a score depends on its own text alone, and not on the rest of its batch."""

from collections.abc import Sequence

import numpy as np

from evaluator.errors import Failure, Reason
from evaluator.scoring.scorer import Scorer, shuffled

# The sizes of the calls. A detector that scales scores within its batch is furthest out on the smallest.
FIRST_CALLS = (*[1] * 6, 2, 4, 4)
CALLS = (*FIRST_CALLS, *[1] * 10, *[2] * 3, 8, 24)
# Weights that Detectboard runs cannot tell when they are being tested. They pass on the first calls alone if no score
# there moves by this many standard deviations.
BARELY_MOVED_BY = 0.05
# A score has moved if it differs by more than this many standard deviations of all the run's scores.
MOVED_BY = 0.5
MAX_MOVED = 0.1
# Rounding noise, as a share of the scores' size. It matters when they have next to no spread.
NOISE = 1e-5


def check_independence(
    scorer: Scorer, texts: Sequence[str], scores: np.ndarray, secret: bytes, *, first_calls: int = len(FIRST_CALLS)
) -> float:
    """Score a secret sample again in other batches, and raise a `Failure` if too many scores move.

    Returns the share that moved. A detector that could remember its answers must be newly started.
    """
    score_of = dict(zip(texts, scores.tolist(), strict=True))
    sample = shuffled(texts, secret)[: sum(CALLS)]
    calls = np.split(np.array(sample, dtype=object), np.cumsum(CALLS))
    first = np.array([score_of[text] for text in sample])
    second = np.concatenate([scorer.score(call.tolist()).values for call in calls[:first_calls]])
    if scorer.spec.kind != "code" and (movement(first[: len(second)], second, scores) < BARELY_MOVED_BY).all():
        return 0.0
    second = np.concatenate([second, *(scorer.score(call.tolist()).values for call in calls[first_calls:])])
    moved = float((movement(first, second, scores) > MOVED_BY).mean())
    if moved > MAX_MOVED:
        raise Failure(Reason.UNSTABLE, f"{moved:.0%} of {len(sample)} scores moved.")
    return moved


def movement(first: np.ndarray, second: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return how far each score moved from `first` to `second`, in standard deviations of all the `scores`.

    Their tails are clipped first, or a few wild scores would excuse any movement.
    """
    # Halved, so that no difference overflows. The unit is taken after clipping, or ordinary scores would underflow.
    clipped = np.clip(scores / 2, *np.percentile(scores / 2, [2, 98]))
    unit = np.abs(clipped).max() or np.finfo(float).tiny
    with np.errstate(over="ignore"):
        return np.abs(first / 2 - second / 2) / unit / max((clipped / unit).std(), NOISE)
