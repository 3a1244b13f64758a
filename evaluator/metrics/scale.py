"""How a detector's own numbers become ranking scores and probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from detectors.protocol import Scale

# Standardised scores are clipped to this, so that one wild score cannot decide a calibration.
MAX_STANDARD_SCORE = 20


@dataclass(frozen=True)
class ScoreScale:
    """What the detector declared. `calibration` (centre, spread, slope, intercept) exists for raw scores only."""

    scale: Scale = "probability"
    higher_is_machine: bool = True
    calibration: tuple[float, float, float, float] | None = None

    def oriented(self, scores: np.ndarray) -> np.ndarray:
        """Return unsquashed scores that are higher for machine text. Negation is exact where 1 - p would make ties."""
        return scores if self.higher_is_machine else -scores

    def probabilities(self, scores: np.ndarray) -> np.ndarray | None:
        """Return the probability that each text is machine-written, or None for raw scores with no calibration."""
        if self.scale == "probability":
            return scores if self.higher_is_machine else 1 - scores
        if self.scale == "logit":
            return _sigmoid(self.oriented(scores))
        if self.calibration is None:
            return None
        centre, spread, slope, intercept = self.calibration
        return _sigmoid(slope * _standardise(self.oriented(scores), centre, spread) + intercept)

    def calibrated(self, labels: np.ndarray, scores: np.ndarray) -> Self:
        """Fit a logistic curve to public scores, with the classes weighing the same."""
        from sklearn.linear_model import LogisticRegression

        oriented = self.oriented(scores)
        low, centre, high = np.percentile(oriented, [25, 50, 75], method="nearest").tolist()
        spread = high / 2 - low / 2 or float(np.abs(oriented).max()) or 1.0
        fit = LogisticRegression(class_weight="balanced").fit(_standardise(oriented, centre, spread)[:, None], labels)
        slope, intercept = float(fit.coef_[0, 0]), float(fit.intercept_[0])
        # A falling curve would flip the detector's scores for it. The best curve that does not fall is flat.
        return replace(self, calibration=(centre, spread, slope, intercept) if slope > 0 else (centre, spread, 0, 0))


def _standardise(scores: np.ndarray, centre: float, spread: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.clip((scores - centre) / spread, -MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))
