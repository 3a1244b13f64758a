"""What counts of flagged texts prove: exact intervals, a safe threshold, and how many of the accused are innocent."""

__lazy_modules__ = ["scipy.special"]  # slow to import, and most processes never need it

import math
from decimal import ROUND_FLOOR, Decimal
from typing import TypedDict

import numpy as np
from scipy.special import bdtr, betaincinv

CONFIDENCE = 0.95


class Count(TypedDict):
    """How many texts were flagged, `of` how many. `low` and `high` bound their share, with 95% confidence."""

    count: int
    of: int
    low: float | None
    high: float | None


def effective_size(groups: np.ndarray) -> float:
    """Return how many independent texts these are worth, if the texts of one group always fare alike (Kish).

    >>> effective_size(np.array([0, 1, 2, 3])), effective_size(np.array([0, 0, 1, 1]))
    (4.0, 2.0)
    """
    sizes = np.unique(groups, return_counts=True)[1]
    return len(groups) ** 2 / float(sizes @ sizes) if len(groups) else 0.0


def exact_count(count: int, total: int, size: float) -> Count:
    """Return a count with Clopper and Pearson's interval, for an effective sample of `size`.

    >>> round(exact_count(0, 70, 70)["high"], 4)
    0.0513
    """
    hits, tail = count * size / total, (1 - CONFIDENCE) / 2
    low = float(betaincinv(hits, size - hits + 1, tail)) if count else 0.0
    high = float(betaincinv(hits + 1, size - hits, 1 - tail)) if count < total else 1.0
    return Count(count=count, of=total, low=low, high=high)


def texts_needed(max_fpr: float) -> int:
    """Return how many independent human texts, with none flagged, show that the rate is below `max_fpr`.

    >>> texts_needed(0.01)
    299
    """
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-max_fpr))


def allowed_false_alarms(total: int, size: float, max_fpr: float) -> int | None:
    """Return how many of `total` human texts a threshold may flag, and still have a true rate below `max_fpr`.

    That holds with 95% confidence, although the threshold is chosen on the same texts, because it is one of their
    order statistics. None means that even flagging none would not show it.

    >>> [allowed_false_alarms(total, total, 0.01) for total in (298, 299, 1000)]
    [None, 0, 4]
    """
    independent = int(size + 1e-9)
    is_safe = bdtr(np.arange(int(max_fpr * independent) + 1), independent, max_fpr) <= 1 - CONFIDENCE
    return int((is_safe.sum() - 1) * total / size + 1e-9) if independent and is_safe.any() else None


def short_number_above(value: float, limit: float) -> float:
    """Return a number with few digits that is above `value`, and at most `limit`.

    >>> short_number_above(0.91234, 0.95), short_number_above(0.91234, 0.91239)
    (0.913, 0.91235)
    """
    exact = Decimal(repr(value))
    for digits in range(3, 17):
        step = Decimal(1).scaleb((exact.adjusted() if value else 0) - digits + 1)
        candidate = float(exact.quantize(step, ROUND_FLOOR) + step)
        if value < candidate <= limit:
            return candidate
    return math.nextafter(value, math.inf)


def innocent_share(fpr: float, tpr: float, cheating_rate: float) -> float | None:
    """Return the share of flagged texts that people wrote, if `cheating_rate` of all texts are a machine's.

    >>> round(innocent_share(fpr=0.01, tpr=0.9, cheating_rate=0.1), 3)
    0.091
    """
    innocent, guilty = fpr * (1 - cheating_rate), tpr * cheating_rate
    return innocent / (innocent + guilty) if innocent + guilty else None
