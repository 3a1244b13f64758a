"""The 22 surface features."""

import numpy as np

from detectors.features.names import CLASSICAL
from detectors.surface import bare_words, surface_features

LEXICONS = {
    "hedging_density": ["maybe", "perhaps", "possibly", "probably", "might", "could", "seem", "appear"],
    "certainty_density": ["definitely", "certainly", "obviously", "clearly", "always", "never"],
    "connector_density": ["however", "therefore", "moreover", "furthermore", "additionally", "consequently"],
}


class Classical:
    """Turns texts into a table with the columns of `names.CLASSICAL`."""

    precision = None
    truncated = 0

    def __call__(self, texts: list[str]) -> np.ndarray:
        rows = (surface_features(text, bare_words(text), LEXICONS) for text in texts)
        return np.array([[row[name] for name in CLASSICAL] for row in rows], dtype=float)
