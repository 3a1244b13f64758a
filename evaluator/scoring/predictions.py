"""What stands in for the public check when an entry is a prediction file, and so has nothing to run."""

from collections.abc import Mapping

import numpy as np

from evaluator.data.predictions import Predictions
from evaluator.errors import InputError
from evaluator.metrics.bootstrap import measure
from evaluator.metrics.scale import ScoreScale
from evaluator.scoring.check import CALIBRATION_TEXTS, Check, Sample, looks_inverted


def require_usable(predictions: Predictions, score_scale: ScoreScale) -> None:
    """Raise an `InputError` for scores that would fail a detector's run. No label is looked at."""
    scores = np.concatenate(predictions)
    lowest, highest = scores.min(), scores.max()
    if score_scale.scale == "probability" and (lowest < 0 or highest > 1):
        raise InputError(
            f"The scores run from {lowest:g} to {highest:g}, so they are not probabilities. "
            "Declare them as logits or as raw numbers."
        )
    if lowest == highest:
        raise InputError(f"Every text has the score {lowest:g}, which ranks nothing.")


def check_predictions(dev_scores: Mapping[str, float], sample: Sample, score_scale: ScoreScale) -> Check:
    """Check the polarity of a file's scores, and calibrate raw ones, on its dev texts if it has any."""
    if not (dev_scores and sample.texts):
        return Check(score_scale, fidelity=None, texts=0, auroc=None, inverted=False)
    scores = np.array([dev_scores[text] for text in sample.texts[:CALIBRATION_TEXTS]])
    labels = sample.labels[:CALIBRATION_TEXTS]
    auroc = measure(labels, score_scale.oriented(scores)).summary()["auroc"]
    if score_scale.scale == "raw" and labels.min() != labels.max():
        score_scale = score_scale.calibrated(labels, scores)
    return Check(score_scale, fidelity=None, texts=len(scores), auroc=auroc, inverted=looks_inverted(auroc))
