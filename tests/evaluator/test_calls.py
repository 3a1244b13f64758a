"""How a scorer divides texts into calls to its detector, and how long it allows for each."""

from random import Random
from typing import NamedTuple
from unittest.mock import Mock

import numpy as np
import pytest

from evaluator.metrics.scale import ScoreScale
from evaluator.packages.spec import Spec
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import Limits
from evaluator.scoring import scorer

LENGTHS = Random(0).sample(range(1500), 1500)
TEXTS = ["a" * length for length in LENGTHS]
SMALL, MEDIUM, LARGE = 10**6, 125 * 10**6, 10**9


class Call(NamedTuple):
    texts: list[str]
    seconds: float


@pytest.fixture
def score(monkeypatch):
    """Score `TEXTS` with a detector whose score is a text's length. Return the scores and the calls that it got."""

    def scored(parameters, *, kind="classifier", on_gpu=False):
        calls = []

        def ask(request, count, seconds):
            calls.append(Call(request["texts"], seconds))
            return np.array([float(len(text)) for text in request["texts"]]), 0

        monkeypatch.setattr(scorer, "Process", lambda *_, **__: Mock(ask=ask, limits=Limits()))
        loaded = scorer.Scorer(Spec(kind), Mock(parameters=lambda: parameters), Confinement("sandbox"))
        loaded.on_gpu = on_gpu
        loaded.precision = None
        loaded.score_scale = ScoreScale("raw")
        return loaded.score(TEXTS).values.tolist(), calls

    return scored


@pytest.fixture
def first_call(score):
    return lambda *args, **options: score(*args, **options)[1][0]


@pytest.mark.parametrize("parameters", [None, SMALL, MEDIUM, LARGE])
def test_every_text_is_scored_once_and_the_scores_come_back_in_order(score, parameters):
    scores, calls = score(parameters)
    assert len(calls) > 1
    assert sorted(text for call in calls for text in call.texts) == sorted(TEXTS)
    assert scores == LENGTHS


def test_a_call_holds_texts_of_similar_length(score):
    _, calls = score(LARGE)
    for call in calls:
        lengths = [len(text) for text in call.texts]
        assert max(lengths) - min(lengths) == len(lengths) - 1


def test_on_a_cpu_larger_models_get_smaller_calls_with_the_same_time_for_each_text(first_call):
    small, medium, large = map(first_call, (SMALL, MEDIUM, LARGE))
    assert len(small.texts) > len(medium.texts) > len(large.texts)
    for call in (small, medium):
        assert call.seconds / len(call.texts) == pytest.approx(large.seconds / len(large.texts))


def test_a_detector_of_unknown_cost_is_treated_as_a_large_model(first_call):
    assert first_call(None) == first_call(SMALL, kind="code") == first_call(LARGE)


def test_on_a_gpu_a_large_model_gets_larger_calls_and_no_more_time(first_call):
    on_gpu, on_cpu = first_call(LARGE, on_gpu=True), first_call(LARGE)
    assert len(on_gpu.texts) > len(on_cpu.texts)
    assert on_gpu.seconds == on_cpu.seconds
