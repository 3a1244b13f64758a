"""A benchmark is a function from the corpora's folder to rows of one table."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evaluator.metrics.names import METRICS

HEADINGS = "| Work | Peer | Peer's time | Ours | Ratio | Target | Notes |\n|---|---|---|---|---|---|---|"


class Row(NamedTuple):
    """Both times are seconds, from one run. Without a peer, the target is about `ours` itself."""

    work: str
    peer: str
    theirs: float | None
    ours: float
    target: str
    notes: str = ""

    def __str__(self) -> str:
        theirs, ratio = (f"{self.theirs:.3g} s", f"{self.theirs / self.ours:.2f}") if self.theirs else ("", "")
        return f"| {' | '.join([self.work, self.peer, theirs, f'{self.ours:.3g} s', ratio, self.target, self.notes])} |"


def timed[T](work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    result = work()
    return result, time.perf_counter() - started


def drift(ours: np.ndarray, theirs: np.ndarray) -> str:
    gaps = zip(METRICS, ours - theirs, strict=True)
    return "Drift: " + ", ".join(f"{metric.label} {gap:+.4f}" for metric, gap in gaps if not np.isnan(gap))
