"""How far one generator's texts lie from another's, as Gaussians in one shared projection."""

import math
from collections.abc import Mapping
from typing import TypedDict

import numpy as np

DIMENSIONS = 64
MIN_GENERATORS = 4

# A mean and a covariance.
Gaussian = tuple[np.ndarray, np.ndarray]


class Distances(TypedDict):
    """The KL divergence, the 2-Wasserstein distance and its square, the Fréchet distance."""

    kl: float
    wasserstein: float
    frechet: float


class Correlation(TypedDict):
    """Spearman's rho, with its p-value."""

    rho: float
    p: float


def distances(first: Gaussian, second: Gaussian) -> Distances:
    """Measure how far apart two Gaussians are. The divergence is KL(first || second)."""
    mean, covariance = first
    other_mean, other_covariance = second
    gap = other_mean - mean
    inverse = np.linalg.inv(other_covariance)
    log_volume_ratio = np.linalg.slogdet(other_covariance)[1] - np.linalg.slogdet(covariance)[1]
    kl = (np.trace(inverse @ covariance) + gap @ inverse @ gap - len(gap) + log_volume_ratio) / 2
    trace_of_root = np.sqrt(np.maximum(np.linalg.eigvals(covariance @ other_covariance).real, 0)).sum()
    frechet = max(0.0, float(gap @ gap + np.trace(covariance + other_covariance) - 2 * trace_of_root))
    return {"kl": float(kl), "wasserstein": math.sqrt(frechet), "frechet": frechet}


def shifts(source: np.ndarray, targets: Mapping[str, np.ndarray]) -> dict[str, Distances]:
    """Measure the distances from the source's embeddings to each target's.

    Each target is cut to one size, because a smaller sample seems further away. Covariances are shrunk.
    """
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


def correlation(shift: list[float], drop: list[float]) -> Correlation | None:
    """Correlate generators' shifts with their drops in AUROC. None if there are too few, or either is constant."""
    from scipy.stats import spearmanr

    if len(shift) < MIN_GENERATORS or len(set(drop)) == 1 or len(set(shift)) == 1:
        return None
    rho, p = spearmanr(shift, drop)
    return {"rho": round(float(rho), 4), "p": round(float(p), 4)}
