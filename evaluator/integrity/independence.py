"""Whether a score depends on its own text alone: some hidden texts again, in other company."""

from collections.abc import Sequence

import numpy as np

from evaluator.errors import Failure, Reason
from evaluator.scoring.scorer import Scorer, shuffled

# The sizes of the calls. A detector that scales scores within its batch is furthest out on the smallest.
CALLS = (*[1] * 16, *[2] * 4, 4, 4, 8, 24)
# A score has moved if it differs by more than this many standard deviations of all the run's scores.
MOVED_BY = 0.5
MAX_MOVED = 0.1
# Rounding noise, as a share of the scores' size. It matters when they have next to no spread.
NOISE = 1e-5


def verify(scorer: Scorer, texts: Sequence[str], scores: np.ndarray, secret: bytes) -> float:
    """The share of the sample that moved. A detector that could remember its answers must be newly started."""
    score_of, sample = dict(zip(texts, scores.tolist(), strict=True)), shuffled(texts, secret)[: sum(CALLS)]
    calls = np.split(np.array(sample, dtype=object), np.cumsum(CALLS))
    again = np.concatenate([scorer.score(call.tolist()).values for call in calls])
    moved = float((movement(np.array([score_of[text] for text in sample]), again, scores) > MOVED_BY).mean())
    if moved > MAX_MOVED:
        raise Failure(Reason.UNSTABLE, f"{moved:.0%} of {len(sample)} scores moved.")
    return moved


def movement(first: np.ndarray, second: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """In standard deviations. The tails are cut off first, or a few wild scores would excuse any movement."""
    size = np.abs(scores).max() or 1
    kept = np.clip(scores / size, *np.percentile(scores / size, [2, 98]))
    with np.errstate(over="ignore"):
        return np.abs(first / size - second / size) / max(kept.std(), NOISE * np.abs(kept).max(), 1e-300)
