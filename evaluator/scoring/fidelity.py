"""Whether reduced precision is harmless for one model, judged against fp32 on public text."""

import numpy as np

from evaluator.metrics.curve import Curve
from evaluator.metrics.scale import ScoreScale
from evaluator.records import Record

# On a small sample one swapped pair moves AUROC by 0.001, so a near miss is tried again on a larger one.
SAMPLE_SIZES = (64, 128, 256)
MAX_AUROC_DRIFT = 0.002
MAX_BRIER_DRIFT = 0.002
# AUROC cannot show harm on a sample that the model separates perfectly. The order of all pairs still does.
MAX_SWAPPED_PAIRS = 0.02


class Fidelity(Record):
    """How far a sample's scores in reduced precision are from those in fp32."""

    texts: int
    auroc_drift: float
    brier_drift: float
    swapped_pairs: float

    @property
    def keeps_order(self) -> bool:
        return self.swapped_pairs <= MAX_SWAPPED_PAIRS

    @property
    def harmless(self) -> bool:
        return self.keeps_order and self.auroc_drift <= MAX_AUROC_DRIFT and self.brier_drift <= MAX_BRIER_DRIFT


def compare(labels: np.ndarray, exact: np.ndarray, reduced: np.ndarray, score_scale: ScoreScale) -> Fidelity:
    """Measure how far the `reduced` scores of some texts are from their `exact` ones.

    A new tie counts as a swap.
    """
    count = len(labels)

    def metrics(scores: np.ndarray) -> np.ndarray:
        curve = Curve(
            labels, score_scale.oriented(scores), score_scale.probabilities(scores), np.arange(count), balanced=True
        )
        return curve.metrics(np.ones((1, count), dtype=np.int32))[0]

    auroc, _, _, brier, _ = np.nan_to_num(np.abs(metrics(exact) - metrics(reduced))).tolist()
    swapped = np.sign(exact[:, None] - exact) != np.sign(reduced[:, None] - reduced)
    swapped_share = float(swapped.sum() / max(1, count * (count - 1)))
    return Fidelity(texts=count, auroc_drift=auroc, brier_drift=brier, swapped_pairs=swapped_share)
