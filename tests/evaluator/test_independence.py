import numpy as np
import pytest

from evaluator.integrity.independence import movement


@pytest.mark.parametrize("wild", [10, 1e300, np.finfo(float).max])
def test_a_few_wild_scores_excuse_no_movement(wild):
    scores = np.concatenate([np.linspace(0, 1, 990), [wild] * 5, [-wild] * 5])
    assert movement(np.array([0.2]), np.array([0.5]), scores) == pytest.approx([1.04], abs=0.02)
