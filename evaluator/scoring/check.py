"""The public check: everything that is settled about a detector before it sees a hidden text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from detectors.examples import taking_turns
from evaluator.errors import Failure, Reason
from evaluator.metrics.bootstrap import Interval, measure
from evaluator.metrics.names import INVERTED_BELOW
from evaluator.metrics.scale import ScoreScale
from evaluator.scoring import fidelity
from evaluator.scoring.scorer import Scorer, shuffled

CHECK_TEXTS = 128
CALIBRATION_TEXTS = 512
# How a model fails if it overflows, or has a layer that cannot run narrow.
FAULTS_OF_16_BITS = (Reason.UNFIT_MODEL, Reason.NOT_FINITE, Reason.RAISED)

# What a detector is tried on where there is no public text, so that its submitter still sees why it fails to run.
STAND_IN_TEXTS = (
    "This release has no public texts, so the detector is tried on this one before it is sent any hidden text.",
    "Here is a second text. It is longer than the first, and has several sentences. None of them has a label, and "
    "nothing is measured on them: they show only that the detector loads, and gives one finite score for each text.",
)

INVERTED_ADVICE = (
    "Human texts score as more machine-like than machine texts do. If that is a mistake, choose the other class as "
    "machine, or declare that lower scores mean machine. Scores are never flipped for you."
)


# Loads a model in the precision that it should run in, and returns how 16 bits compare with fp32.
PrecisionChoice = Callable[[Scorer], fidelity.Fidelity | None]


@dataclass(frozen=True)
class Check:
    """What the public check found.

    `inverted` is not a failure: the submitter may confirm that the scores are what they meant.
    """

    score_scale: ScoreScale
    fidelity: fidelity.Fidelity | None
    texts: int
    auroc: Interval | None
    inverted: bool


def looks_inverted(auroc: Interval | None) -> bool:
    """Return whether an AUROC is so low that the scores probably point the wrong way."""
    return auroc is not None and auroc["high"] is not None and auroc["high"] < INVERTED_BELOW


class Sample:
    """Public texts in a fixed order, with the classes taking turns, so that any prefix is a fair sample."""

    def __init__(self, texts: Sequence[str], labels: np.ndarray) -> None:
        label_of = dict(zip(texts, labels.tolist(), strict=True))
        order = shuffled(texts)
        self.texts = [order[row] for row in taking_turns([label_of[text] for text in order])]
        self.labels = np.array([label_of[text] for text in self.texts], dtype=np.int8)


class Checker:
    """Runs the check. It leaves the detector loaded in the precision chosen, and remembers the scores it saw.

    The precision is chosen on the same sample, unless there is another way to `load_in_best_precision`.
    """

    def __init__(self, scorer: Scorer, sample: Sample, load_in_best_precision: PrecisionChoice | None = None) -> None:
        self._load_in_best_precision = load_in_best_precision
        self.scorer = scorer
        self.sample = sample
        self._scores: dict[str | None, dict[str, float]] = {}
        self._truncated: dict[str | None, int] = {}

    @property
    def known_scores(self) -> dict[str, float]:
        """The scores seen so far in the precision that is loaded, by text."""
        return self._scores.setdefault(self.scorer.precision, {})

    @property
    def known_truncated(self) -> int:
        return self._truncated.get(self.scorer.precision, 0)

    def run(self, *, may_reduce: bool, calibrate: bool, only_fp32: bool = False) -> Check:
        """Choose a precision, score the sample, and return what that showed.

        With `may_reduce`, 16 bits are tried for speed. Unless `only_fp32`, they are used if nothing else fits.
        """
        scorer = self.scorer
        scorer.fits_in_fp32 |= only_fp32
        try:
            return self._run(may_reduce=may_reduce and not only_fp32, calibrate=calibrate)
        except Failure as failure:
            can_narrow = scorer.spec.runs_pretrained and scorer.fits_in_fp32 and not only_fp32
            if failure.reason is not Reason.OUT_OF_MEMORY or not can_narrow:
                raise
        scorer.fits_in_fp32 = False
        scorer.replace_process()
        return self._run(may_reduce=may_reduce, calibrate=calibrate)

    def _run(self, *, may_reduce: bool, calibrate: bool) -> Check:
        """Run the check once, starting from the widest precision that fits."""
        compared = self._load(may_reduce=may_reduce and bool(self.sample.texts))
        if not self.sample.texts:
            self.scorer.score(STAND_IN_TEXTS)
            return Check(self.scorer.score_scale, fidelity=None, texts=0, auroc=None, inverted=False)
        if compared and compared.harmless and not self._can_score_sample():
            self.scorer.load("fp32")
            compared = None
        score_scale = self.scorer.score_scale
        calibrate = calibrate and score_scale.scale == "raw" and len(set(self.sample.labels.tolist())) == 2
        scores = self._score_first(CALIBRATION_TEXTS if calibrate else CHECK_TEXTS)
        labels = self.sample.labels[: len(scores)]
        is_submitted = self.scorer.spec.is_submittable and self.scorer.spec.builtin != "majority"
        # On texts of one class, a perfect detector may well give them all one score.
        if is_submitted and labels.min() != labels.max() and scores.min() == scores.max():
            raise Failure(Reason.CONSTANT, f"All {len(scores)} texts got {scores[0]:g}.")
        auroc = measure(labels, score_scale.oriented(scores)).summary()["auroc"]
        inverted = is_submitted and looks_inverted(auroc)
        if calibrate:
            score_scale = score_scale.calibrated(labels, scores)
        return Check(score_scale, fidelity=compared, texts=len(scores), auroc=auroc, inverted=inverted)

    def _load(self, *, may_reduce: bool) -> fidelity.Fidelity | None:
        scorer = self.scorer
        has_choice = may_reduce and scorer.spec.runs_pretrained and scorer.fits_in_fp32
        if not has_choice or scorer.fastest_precision() == "fp32":
            scorer.load_widest()
            return None
        return self._load_in_best_precision(scorer) if self._load_in_best_precision else self.choose_precision()

    def choose_precision(self) -> fidelity.Fidelity | None:
        """Compare fp32 with the fastest precision, and leave that loaded only if it is harmless."""
        self.scorer.load("fp32")
        if self.scorer.precision != "fp32":  # a quantised model has no other
            return None
        compared = None
        for size in fidelity.SAMPLE_SIZES:
            exact = self._score_first(size)
            try:
                self.scorer.load("fastest")
                reduced = self._score_first(size)
            except Failure as failure:
                if failure.reason not in FAULTS_OF_16_BITS:
                    raise
                self.scorer.process.take_log()
                self.scorer.load("fp32")
                break
            compared = fidelity.compare(self.sample.labels[:size], exact, reduced, self.scorer.score_scale)
            if compared.harmless:
                break
            self.scorer.load("fp32")
            if not compared.keeps_order or size >= len(self.sample.texts):
                break
        return compared

    def _can_score_sample(self) -> bool:
        """Return whether 16 bits hold on these texts, which may be others than they were compared on."""
        try:
            self._score_first(CHECK_TEXTS)
        except Failure as failure:
            if failure.reason not in FAULTS_OF_16_BITS:
                raise
            self.scorer.process.take_log()
            return False
        return True

    def _score_first(self, count: int) -> np.ndarray:
        """Return the scores of the sample's first `count` texts, asking only for those not yet known."""
        texts = self.sample.texts[:count]
        known = self.known_scores
        # In another order than the one that picked them, where the scarcer class comes later.
        new = shuffled((text for text in texts if text not in known), b"check")
        scores = self.scorer.score(new)
        known.update(zip(new, scores.values.tolist(), strict=True))
        self._truncated[self.scorer.precision] = self.known_truncated + scores.truncated
        return np.array([known[text] for text in texts])
