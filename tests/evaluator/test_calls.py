from unittest.mock import Mock

import numpy as np
import pytest

from evaluator.metrics.scale import ScoreScale
from evaluator.packages.spec import Spec
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import Limits
from evaluator.scoring import scorer


@pytest.mark.parametrize(
    ("kind", "parameters", "on_gpu", "size", "seconds"),
    [
        ("code", 10**6, False, 64, 600),
        ("classifier", None, False, 64, 600),
        ("classifier", 10**9, False, 64, 600),
        ("classifier", 125 * 10**6, False, 240, 2250),
        ("classifier", 10**6, False, 512, 4800),
        ("classifier", 10**9, True, 512, 600),
    ],
)
def test_a_call_on_a_cpu_has_the_same_time_for_each_text(monkeypatch, kind, parameters, on_gpu, size, seconds):
    calls = []

    def ask(request, count, limit):
        calls.append((count, limit))
        return np.array([float(len(text)) for text in request["texts"]]), 0

    monkeypatch.setattr(scorer, "Process", lambda *_, **__: Mock(ask=ask, limits=Limits()))
    loaded = scorer.Scorer(Spec(kind), Mock(parameters=lambda: parameters), Confinement("sandbox"))
    loaded.on_gpu, loaded.precision, loaded.score_scale = on_gpu, None, ScoreScale("raw")
    assert loaded.score(["a" * length for length in range(600)]).values.tolist() == list(range(600))
    assert max(calls) == (size, seconds)
