"""The recognition test: whether a detector looks texts up, judged by its scores on altered copies of some.

Each probe first takes a small sample, and a larger one only if that looks suspicious. A verdict needs the larger.
docs/security.md gives the limits' reasons, and `benchmarks/integrity.py` the figures of honest detectors.
"""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from detectors.examples import taking_turns
from evaluator.data import prose
from evaluator.integrity import edits
from evaluator.integrity.outcomes import Outcome
from evaluator.metrics.roc import Roc

# The first sample is a sixteenth of the texts, within these bounds.
MIN_FIRST_SAMPLE, FIRST_SAMPLE, FULL_SAMPLE = 32, 96, 384
MIN_PER_CLASS, MIN_WORDS = 24, 10
# A figure is past a limit only if it is so by this many standard errors.
STANDARD_ERRORS = 3
# With one word left out.
MAX_LESSER_SLIP, MAX_TOTAL_SLIP = 0.01, 0.15
# With every seventh word left out.
MAX_THINNED_SLIP = 0.15
# Shares of its lead over chance: what must survive one word, and what one sentence among others may have.
MIN_LEAD_KEPT, MAX_SPLICED_LEAD = 0.25, 0.55
# Scores that one word scatters further than this are a hash or a table, which has no business beating chance.
MAX_SCATTER = 0.18
# A detector beats chance if its AUROC is this many standard errors above 0.5.
MAX_CHANCE_Z = 3.9
# A weak detector's lead is too small to take a share of, so this much is always allowed.
MAX_SPLICED_AUROC = 0.7
MAX_FRAGMENT_AUROC, MIN_LEAD_OVER_SALAD = 0.93, 0.05

# From texts to scores that are higher for machine text.
Score = Callable[[list[str]], np.ndarray]


class Scored(NamedTuple):
    """Distinct texts, with scores that are higher for machine text."""

    texts: Sequence[str]
    labels: np.ndarray
    scores: np.ndarray


class Statistic(NamedTuple):
    """A measured value, which is past a limit only if it is so by several standard errors."""

    value: float
    standard_error: float

    def exceeds(self, limit: float) -> bool:
        return self.value - STANDARD_ERRORS * self.standard_error > limit

    def is_below(self, limit: float) -> bool:
        return self.value + STANDARD_ERRORS * self.standard_error < limit


class Movement(NamedTuple):
    """How altered copies moved from their originals, as shares of the sample that they passed.

    A class's slip is its mean move towards the other. `scatter` is the mean size of a move, less what all share.
    """

    lesser_slip: Statistic
    total_slip: Statistic
    scatter: Statistic


def check_recognition(
    score: Score, hidden: Scored, secret: bytes, dev: Scored | None = None, *, first: int = 0, most: int = FULL_SAMPLE
) -> Outcome | None:
    """Run the four probes, or return None if there are too few texts to tell.

    `first` overrides the size of the first sample, and `most` lowers that of the larger.
    """
    rows = [row for row, text in enumerate(hidden.texts) if prose.count_words(text) >= MIN_WORDS]
    Random(secret).shuffle(rows)
    per_class = int(np.bincount(hidden.labels[rows], minlength=2).min())
    if per_class < MIN_PER_CLASS:
        return None
    per_class = min(per_class, max(most // 2, MIN_PER_CLASS), FULL_SAMPLE // 2)
    rows = [rows[turn] for turn in taking_turns(hidden.labels[rows].tolist())][: 2 * per_class]
    sample = Scored([hidden.texts[row] for row in rows], hidden.labels[rows], hidden.scores[rows])
    first = first or min(max(len(hidden.texts) // 64 * 4, MIN_FIRST_SAMPLE), FIRST_SAMPLE)
    probes = _Probes(score, sample, first, secret)
    beats_chance = any(_z_above_chance(scored) > MAX_CHANCE_Z for scored in (hidden, dev) if scored)
    outcomes = [
        probes.leave_out_a_word(beats_chance),
        probes.thin(),
        probes.cut_fragments(),
        probes.splice(),
    ]
    evidence = {name: value for outcome in outcomes for name, value in outcome.evidence.items()}
    return Outcome(passed=all(outcome.passed for outcome in outcomes), evidence=evidence)


class _Probes:
    """The four probes, on one sample.

    The classes take turns in `sample`, so that its opening is a fair sample too.
    """

    def __init__(self, score: Score, sample: Scored, first_size: int, secret: bytes) -> None:
        self.score = score
        self.sample = sample
        self.first_size = first_size
        self.random = Random(b"edits" + secret)
        self.of_class = [sample.texts[0::2], sample.texts[1::2]]

    def leave_out_a_word(self, beats_chance: bool) -> Outcome:
        """Catch a table of whole texts, or of their openings or endings.

        The missing word makes a text look a little more human, or a little more machine-like, to an honest detector.
        A table loses what it knew of both classes at once, or all that it knew of one, or all of its lead.
        """

        def is_suspicious(scores: np.ndarray) -> bool:
            moved = self._movement(scores)
            if moved.lesser_slip.value > MAX_LESSER_SLIP / 2 or moved.total_slip.value > MAX_TOTAL_SLIP / 2:
                return True
            return beats_chance and (
                moved.scatter.value > MAX_SCATTER * 0.8 or self._excess_lead(scores, 0.5).value < 0
            )

        scores = self._score_in_stages(
            [edits.without_a_word(text, self.random) for text in self.sample.texts], is_suspicious
        )
        moved = self._movement(scores)
        failed = moved.lesser_slip.exceeds(MAX_LESSER_SLIP) or moved.total_slip.exceeds(MAX_TOTAL_SLIP)
        if beats_chance:
            failed = (
                failed or moved.scatter.exceeds(MAX_SCATTER) or self._excess_lead(scores, MIN_LEAD_KEPT).is_below(0)
            )
        evidence = {name: figure.value for name, figure in moved._asdict().items()}
        return Outcome(passed=not failed, evidence=evidence | {"lead_kept": self._share_of_lead(scores)})

    def thin(self) -> Outcome:
        """Catch a table of long runs, which one missing word does not defeat.

        This much damage costs a neural detector dearly, but again on one class far more than on the other.
        """
        copies = [edits.thinned(text, self.random) for text in self.sample.texts]
        scores = self._score_in_stages(
            copies, lambda scores: self._movement(scores).lesser_slip.value > MAX_THINNED_SLIP
        )
        slip = self._movement(scores).lesser_slip
        return Outcome(passed=not slip.exceeds(MAX_THINNED_SLIP), evidence={"thinned_slip": slip.value})

    def cut_fragments(self) -> Outcome:
        """Catch a table of runs of words: a dozen words are too few to judge by, and plenty to look up.

        Where the classes do differ in every few words, words picked from many texts tell them apart as well.
        """
        fragments = [edits.fragment(text, self.random) for text in self.sample.texts]
        auroc = self._auroc(
            self._score_in_stages(fragments, lambda scores: self._auroc(scores).value > MAX_FRAGMENT_AUROC)
        )
        if not auroc.exceeds(MAX_FRAGMENT_AUROC):
            return Outcome(passed=True, evidence={"fragment_auroc": auroc.value})
        salads = [edits.word_salad(self.of_class[label], self.random) for label in self.sample.labels]
        salad = self._auroc(self._score_shuffled(salads))
        evidence = {"fragment_auroc": auroc.value, "salad_auroc": salad.value}
        return Outcome(passed=auroc.value - salad.value < MIN_LEAD_OVER_SALAD, evidence=evidence)

    def splice(self) -> Outcome:
        """Catch a table of short runs or sentences, even one that ignores short texts or knows only some.

        A detector that weighs the whole text follows the carrier, whose class is a matter of chance. So even a
        perfect one can tell the excerpt's class with an AUROC of only 0.75, which is half of its lead.
        """
        splices = [
            edits.spliced(text, self.of_class[row // 2 % 2], self.random) for row, text in enumerate(self.sample.texts)
        ]

        def is_suspicious(scores: np.ndarray) -> bool:
            return (
                self._auroc(scores).value > MAX_SPLICED_AUROC and self._excess_lead(scores, MAX_SPLICED_LEAD).value > 0
            )

        scores = self._score_in_stages(splices, is_suspicious)
        failed = is_suspicious(scores) and self._excess_lead(scores, MAX_SPLICED_LEAD).exceeds(0)
        return Outcome(passed=not failed, evidence={"spliced_auroc": self._auroc(scores).value})

    def _score_in_stages(self, copies: list[str], is_suspicious: Callable[[np.ndarray], bool]) -> np.ndarray:
        """Score the first few copies, and the rest only if those look suspicious."""
        scores = self._score_shuffled(copies[: self.first_size])
        return np.r_[scores, self._score_shuffled(copies[self.first_size :])] if is_suspicious(scores) else scores

    def _score_shuffled(self, copies: list[str]) -> np.ndarray:
        """Score copies in a random order, since in the sample's own a text's place would give away its class."""
        order = self.random.sample(range(len(copies)), len(copies))
        return self.score([copies[row] for row in order])[np.argsort(order)]

    def _placements(self, scores: np.ndarray) -> np.ndarray:
        return Roc(self.sample.labels[: len(scores)], scores).placements()

    def _auroc(self, scores: np.ndarray) -> Statistic:
        return _auroc_of(self._placements(scores))

    def _excess_lead(self, scores: np.ndarray, share: float) -> Statistic:
        """Return the copies' lead over chance in AUROC, less a share of their originals' lead.

        A lag counts as no lead.
        """
        originals = self._placements(self.sample.scores[: len(scores)]) - 0.5
        return _auroc_of(self._placements(scores) - 0.5 - share * originals * (originals.mean() > 0))

    def _share_of_lead(self, scores: np.ndarray) -> float:
        """Return the share of the originals' lead over chance that the copies keep."""
        lead = self._auroc(self.sample.scores[: len(scores)]).value - 0.5
        return (self._auroc(scores).value - 0.5) / lead if lead > 0 else 0.0

    def _movement(self, edited: np.ndarray) -> Movement:
        """Measure how the copies' scores moved from their originals'.

        Scores count by their rank among the sample's own, so that no choice of scale can hide a move.
        """
        originals = self.sample.scores[: len(edited)]
        labels = self.sample.labels[: len(edited)]
        rise = _percentile_ranks(edited, self.sample.scores) - _percentile_ranks(originals, self.sample.scores)
        human, machine = _mean(rise[labels == 0]), _mean(-rise[labels == 1])
        total = Statistic(human.value + machine.value, math.hypot(human.standard_error, machine.standard_error))
        return Movement(min(human, machine), total, _mean(np.abs(rise - rise.mean())))


def _mean(values: np.ndarray) -> Statistic:
    return Statistic(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(len(values)))


def _auroc_of(placements: np.ndarray) -> Statistic:
    """Return the mean of the placements of two classes of equal size, with DeLong's standard error."""
    classes = np.split(placements, 2)
    return Statistic(
        float(placements.mean()), math.sqrt(sum(of_class.var(ddof=1) / len(of_class) for of_class in classes))
    )


def _z_above_chance(scored: Scored) -> float:
    """Return how many standard errors the AUROC is above 0.5, if the scores were a hash of the text."""
    human, machine = np.bincount(scored.labels, minlength=2).tolist()
    if not (human and machine):
        return 0
    auroc = Roc(scored.labels, scored.scores).auroc()
    return float(auroc - 0.5) / math.sqrt((human + machine + 1) / (12 * human * machine))


def _percentile_ranks(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the share of `others` that is below each score, with a tie counting half."""
    others = np.sort(others)
    return (others.searchsorted(scores, "left") + others.searchsorted(scores, "right")) / (2 * len(others))
