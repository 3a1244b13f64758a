"""Running the integrity tests that follow scoring, for a worker and for `evaluate` alike."""

from collections.abc import Mapping

import numpy as np

from evaluator.errors import Failure, Reason
from evaluator.integrity import independence
from evaluator.integrity.outcomes import Outcome, TestName
from evaluator.integrity.overfitting import ReserveTest
from evaluator.integrity.recognition import FULL_SAMPLE, Scored, check_recognition
from evaluator.release.folder import Release
from evaluator.scoring.scorer import Scorer

# No rank rests on a user's own texts, so weights are tested there for about a tenth of the run's time. Recognition
# scores each sampled text three times over. Under this many texts it is left out, and independence starts with a few.
MIN_TEXTS_TO_TEST_WEIGHTS, TEXTS_PER_COPY, FEW_CALLS = 1000, 32, 4


def run_integrity_tests(
    scorer: Scorer,
    score_of: Mapping[str, float],
    label_of: Mapping[str, int],
    secret: bytes,
    release: Release | None = None,
    dev_score_of: Mapping[str, float] | None = None,
    *,
    must_score_copies: bool = True,
) -> dict[TestName, Outcome]:
    """Run the recognition, independence and reserve tests, and return the outcome of each that applies.

    Failing the independence test raises a `Failure` instead. The scores are the detector's own numbers, and `label_of`
    holds the texts to make altered copies of. A detector that could remember texts must be newly started, and gets the
    copies before it sees any original again. Without `must_score_copies`, one that cannot score them fails the
    recognition test and keeps its figures.
    """

    def scored(labels: Mapping[str, int], scores: Mapping[str, float]) -> Scored:
        texts = sorted(labels)
        raw_scores = np.array([scores[text] for text in texts])
        return Scored(
            texts, np.array([labels[text] for text in texts], dtype=int), scorer.score_scale.oriented(raw_scores)
        )

    def score(texts: list[str]) -> np.ndarray:
        return scorer.score_scale.oriented(scorer.score(texts).values)

    dev = scored(labels_of(release, "dev", dev_score_of), dev_score_of) if release and dev_score_of else None
    most_copied, first_calls = FULL_SAMPLE, len(independence.FIRST_CALLS)
    if release is None and scorer.spec.runs_pretrained:
        most_copied = len(score_of) // TEXTS_PER_COPY
        if len(score_of) < MIN_TEXTS_TO_TEST_WEIGHTS:
            label_of, first_calls = {}, FEW_CALLS
    outcomes = dict[TestName, Outcome | None]()
    try:
        outcomes["recognition"] = check_recognition(score, scored(label_of, score_of), secret, dev, most=most_copied)
    except Failure as failure:
        if must_score_copies or failure.reason not in (Reason.RAISED, Reason.NOT_FINITE, Reason.OUT_OF_RANGE):
            raise
        outcomes["recognition"] = Outcome(passed=False, evidence={"failures_on_copies": 1})
    scores = np.array(list(score_of.values()))
    independence.check_independence(scorer, list(score_of), scores, secret, first_calls=first_calls)
    if release and release.has_hidden:
        oriented = dict(zip(score_of, scorer.score_scale.oriented(scores).tolist(), strict=True))
        outcomes["reserve"] = ReserveTest(release).outcome(oriented)
    return {name: outcome for name, outcome in outcomes.items() if outcome}


def labels_of(release: Release, split: str, among: Mapping[str, float]) -> dict[str, int]:
    """Return the labels of those texts of a split's ranked suites that are `among` the scored ones."""
    texts, labels, _ = release.labelled(split)
    return {text: label for text, label in zip(texts, labels, strict=True) if text in among}
