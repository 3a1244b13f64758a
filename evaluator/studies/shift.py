"""How far one generator's texts lie from another's, as Gaussians in one shared projection."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

DIMENSIONS = 64
MIN_GENERATORS = 4

Gaussian = tuple[np.ndarray, np.ndarray]


def distances(first: Gaussian, second: Gaussian) -> dict[str, float]:
    """KL is that of the first from the second."""
    (mean, spread), (other_mean, other_spread) = first, second
    gap, inverse = other_mean - mean, np.linalg.inv(other_spread)
    volumes = np.linalg.slogdet(other_spread)[1] - np.linalg.slogdet(spread)[1]
    kl = (np.trace(inverse @ spread) + gap @ inverse @ gap - len(gap) + volumes) / 2
    shared = np.sqrt(np.maximum(np.linalg.eigvals(spread @ other_spread).real, 0)).sum()
    frechet = max(0.0, float(gap @ gap + np.trace(spread + other_spread) - 2 * shared))
    return {"kl": float(kl), "wasserstein": math.sqrt(frechet), "frechet": frechet}


def shifts(source: np.ndarray, targets: Mapping[str, np.ndarray]) -> dict[str, dict[str, float]]:
    """Each target is cut to one size, because a smaller sample seems further away. Covariances are shrunk."""
    from sklearn.covariance import LedoitWolf
    from sklearn.decomposition import PCA

    size = min(map(len, targets.values()))
    targets = {name: vectors[:size] for name, vectors in targets.items()}
    pooled = np.concatenate([source, *targets.values()])
    projection = PCA(min(DIMENSIONS, *pooled.shape), svd_solver="full").fit(pooled)

    def gaussian(vectors: np.ndarray) -> Gaussian:
        fit = LedoitWolf().fit(projection.transform(vectors))
        return fit.location_, fit.covariance_ + 1e-9 * np.eye(len(fit.location_))

    return {name: distances(gaussian(source), gaussian(vectors)) for name, vectors in targets.items()}


def correlation(shift: list[float], drop: list[float]) -> dict[str, Any] | None:
    """Spearman's, with a generator as the unit."""
    from scipy.stats import spearmanr

    if len(shift) < MIN_GENERATORS or len(set(drop)) == 1 or len(set(shift)) == 1:
        return None
    rho, p = spearmanr(shift, drop)
    return {"rho": round(float(rho), 4), "p": round(float(p), 4)}
