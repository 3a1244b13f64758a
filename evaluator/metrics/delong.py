"""DeLong's test of two AUROCs on the same texts. It takes the texts to be independent, which groups are not."""

import math

import numpy as np


def delong(first: np.ndarray, second: np.ndarray, machines: int) -> tuple[float, float]:
    """Return z for the second detector's AUROC less the first's, and its two-sided p, from their placements."""
    gaps = np.split(second.astype(float) - first, [machines])
    variance = sum(of_class.var(ddof=1) / len(of_class) for of_class in gaps)
    if variance <= 1e-18:
        return 0.0, 1.0
    z = float(gaps[0].mean() / math.sqrt(variance))
    return z, math.erfc(abs(z) / math.sqrt(2))
