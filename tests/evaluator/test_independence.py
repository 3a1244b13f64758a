import numpy as np
import pytest

from evaluator.errors import Failure
from evaluator.integrity.independence import check_independence, movement
from evaluator.packages.spec import Spec
from evaluator.scoring.scorer import Scores


@pytest.mark.parametrize("wild", [10, 1e300, np.finfo(float).max])
def test_a_few_wild_scores_excuse_no_movement(wild):
    scores = np.concatenate([np.linspace(0, 1, 990), [wild] * 5, [-wild] * 5])
    assert movement(np.array([0.2]), np.array([0.5]), scores) == pytest.approx([1.04], abs=0.02)


class Noisy:
    """In place of a scorer: it gives a text its number, plus noise."""

    def __init__(self, kind, noise):
        self.spec, self.noise, self.random, self.asked = Spec(kind), noise, np.random.default_rng(0), 0

    def score(self, texts):
        self.asked += len(texts)
        return Scores(np.array(texts, dtype=float) + self.random.normal(0, self.noise, len(texts)), 0)


def check(scorer):
    return check_independence(scorer, [str(number) for number in range(1000)], np.arange(1000.0), b"secret")


@pytest.mark.parametrize(("kind", "noise", "asked"), [("classifier", 1, 16), ("classifier", 30, 64), ("code", 0, 64)])
def test_only_steady_weights_pass_on_the_first_few_texts(kind, noise, asked):
    assert (check(scorer := Noisy(kind, noise)), scorer.asked) == (0, asked)


def test_weights_whose_scores_move_fail():
    with pytest.raises(Failure, match="of 64 scores moved"):
        check(Noisy("classifier", 200))
