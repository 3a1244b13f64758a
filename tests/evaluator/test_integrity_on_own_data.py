"""On a user's own texts, weights are tested in proportion to the run, and code as fully as on a board."""

from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.lookups import TABLES, Table, naive_bayes
from evaluator.integrity.running import run_integrity_tests
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.spec import Spec
from evaluator.scoring.scorer import Scores
from tests.support.cheats import labels_in


def run_on_a_table(starter, kind, count):
    """Return the outcomes for a lookup table, which always looks suspicious, and how many texts it was asked for."""
    label_of = dict(list((labels_in(starter, "test") | labels_in(starter, "dev")).items())[:count])
    assert len(label_of) == count
    table, asked = Table(TABLES["whole texts"], label_of, naive_bayes(labels_in(starter, "train"))), []

    def score(texts):
        asked.extend(texts)
        return Scores(np.array(table(texts)), 0)

    scorer = SimpleNamespace(spec=Spec(kind), score_scale=ScoreScale("raw"), score=score)
    score_of = dict(zip(label_of, table(list(label_of)), strict=True))
    return run_integrity_tests(scorer, score_of, label_of, b"secret"), len(asked)


@pytest.mark.parametrize(("kind", "least", "most"), [("classifier", 4 * 32, 4 * 48 + 16), ("code", 600, 2000)])
def test_a_table_is_caught_and_weights_are_spared_the_largest_sample(starter, kind, least, most):
    outcomes, asked = run_on_a_table(starter, kind, 1000)
    assert not outcomes["recognition"].passed
    assert least <= asked <= most


def test_under_a_thousand_texts_weights_score_only_four_again(starter):
    assert run_on_a_table(starter, "classifier", 999) == ({}, 4)
