from unittest.mock import Mock

import numpy as np
import pytest

from evaluator.errors import Failure, Reason
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.spec import Spec
from evaluator.scoring.check import Checker, Sample
from evaluator.scoring.scorer import Scorer, Scores


class Model:
    """In place of a scorer: a model whose bf16 scores are its fp32 ones, changed by `reduce`."""

    spec, score_scale, process = Spec("classifier"), ScoreScale("logit"), Mock()
    fits_in_fp32, load_widest, replace_process = True, Scorer.load_widest, Mock()
    on_gpu, parameters, sandboxed = True, 1, False

    def __init__(self, reduce, separation):
        self.labels = np.arange(600) % 2
        self.texts = [f"text {index}" for index in range(600)]
        exact = np.random.default_rng(0).normal(separation * (self.labels - 0.5))
        self.scores = {"fp32": exact, "bf16": reduce(exact)}
        self.calls, self.loads = [], 0

    def fastest_precision(self):
        return "bf16"

    def load(self, precision):
        self.loads += 1
        self.precision = "bf16" if precision in ("fastest", "smallest") else precision

    def score(self, texts, progress=None):
        self.calls += [(self.precision, text) for text in texts]
        values = self.scores[self.precision][[self.texts.index(text) for text in texts]]
        if not np.isfinite(values).all():
            raise Failure(Reason.NOT_FINITE)
        return Scores(values, 0)

    def used_gpu(self):
        return False


def noise(size):
    return lambda exact: exact + np.random.default_rng(1).normal(0, size, len(exact))


@pytest.mark.parametrize(
    ("reduce", "separation", "precision"),
    [
        (noise(0.005), 1, "bf16"),
        (noise(0.5), 1, "fp32"),
        (noise(0.5), 30, "fp32"),  # AUROC is 1 either way, yet the order within each class is lost
        (np.round, 1, "fp32"),
        (lambda exact: exact + 1, 1, "fp32"),  # the order is kept, but not the probabilities
        (lambda exact: exact * np.nan, 1, "fp32"),
    ],
)
def test_reduced_precision_is_kept_only_where_harmless(reduce, separation, precision):
    model = Model(reduce, separation)
    check = Checker(model, Sample(model.texts, model.labels)).run(may_reduce=True, calibrate=False)
    assert model.precision == precision
    assert bool(check.fidelity and check.fidelity.harmless) == (precision == "bf16")
    assert len(model.calls) == len(set(model.calls))
    assert precision == "fp32" or model.loads == 2


def test_a_model_that_cannot_be_narrowed_runs_in_fp32():
    class Unusual(Model):
        def load(self, precision):
            if precision != "fp32":
                raise Failure(Reason.UNFIT_MODEL)
            super().load(precision)

    model = Unusual(noise(0), 1)
    Checker(model, Sample(model.texts, model.labels)).run(may_reduce=True, calibrate=False)
    assert {precision for precision, _ in model.calls} == {"fp32"}


def test_a_host_without_16_bits_compares_nothing():
    class Wide(Model):
        def fastest_precision(self):
            return "fp32"

    model = Wide(noise(0), 1)
    assert Checker(model, Sample(model.texts, model.labels)).run(may_reduce=True, calibrate=False).fidelity is None
    assert (len(model.calls), model.loads) == (128, 1)


class TooLarge(Model):
    def score(self, texts):
        if self.precision == "fp32":
            raise Failure(Reason.OUT_OF_MEMORY)
        return super().score(texts)


def test_a_model_that_runs_out_of_memory_in_fp32_runs_in_16_bits():
    model = TooLarge(noise(0), 1)
    check = Checker(model, Sample(model.texts, model.labels)).run(may_reduce=False, calibrate=False)
    assert (model.precision, model.fits_in_fp32, check.fidelity) == ("bf16", False, None)


def test_fp32_that_was_asked_for_is_never_replaced():
    model = TooLarge(noise(0), 1)
    model.fits_in_fp32 = False
    with pytest.raises(Failure, match="out of memory"):
        Checker(model, Sample(model.texts, model.labels)).run(may_reduce=True, calibrate=False, only_fp32=True)
