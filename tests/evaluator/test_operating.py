import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from evaluator.metrics.delong import delong
from evaluator.metrics.operating import WeightedScores, dev_threshold
from evaluator.metrics.ranks import ENTRIES_PER_BLOCK, holm, rank_ranges
from evaluator.metrics.roc import Roc
from evaluator.reporting.curves import curves_of
from evaluator.studies.shift import distances, shifts

SEEDS = st.integers(0, 10**6)


def scored(seed, count=400):
    generator = np.random.default_rng(seed)
    labels = (np.arange(count) % 3 == 0).astype(int)
    return labels, np.clip(generator.normal(0.4 + 0.2 * labels, 0.2), 0.01, 0.99).round(2)


@given(SEEDS)
def test_rates_and_secondary_metrics_agree_with_scikit_learn(seed):
    labels, chances = scored(seed)
    weights, flags = 1 / np.bincount(labels)[labels], chances > 0.5
    texts = WeightedScores(labels, chances, chances, weights, np.arange(len(labels)))
    found, (fpr, tpr, _) = texts.details(0.7), metrics.roc_curve(labels, chances, drop_intermediate=False)
    for name in ("accuracy", "precision", "recall", "f1"):
        expected = getattr(metrics, f"{name}_score")(labels, flags, sample_weight=weights)
        assert found["secondary"][name] == pytest.approx(expected)
    assert texts.calibration_metrics()["log_loss"] == pytest.approx(
        metrics.log_loss(labels, chances, sample_weight=weights)
    )
    assert found["tpr"] == pytest.approx({"5%": tpr[fpr <= 0.05].max(), "1%": tpr[fpr <= 0.01].max(), "0.1%": None})
    wilson = stats.binomtest(int((chances[labels == 0] > 0.7).sum()), int((labels == 0).sum()))
    expected = [wilson.statistic, *wilson.proportion_ci(method="wilson")]
    assert list(found["dev"]["flagged"].values()) == pytest.approx(expected, abs=1e-4)
    assert all(y == pytest.approx(tpr[fpr <= x + 1e-9].max(), abs=1e-3) for x, y in curves_of(texts)["roc"])


def test_calibration_error_is_the_gap_between_what_is_said_and_what_happens():
    labels, chances = np.array([0, 1, 0, 1]), np.array([0.25, 0.25, 0.95, 0.95])
    found = WeightedScores(labels, chances, chances, np.full(4, 0.5), np.arange(4)).calibration_metrics()
    assert found["ece"] == pytest.approx((0.25 + 0.45) / 2)


@given(st.lists(st.integers(0, 50), min_size=1, max_size=400))
def test_the_dev_threshold_is_the_lowest_that_flags_at_most_one_percent(scores):
    scores = np.array(scores, dtype=float)
    assert (scores > dev_threshold(scores)).mean() <= 0.01 < (scores >= dev_threshold(scores)).mean()


@given(SEEDS)
def test_delong_agrees_with_its_quadratic_definition(seed):
    (labels, first), (_, second) = scored(seed, 60), scored(seed + 1, 60)
    wins = [np.sign(s[labels == 1][:, None] - s[labels == 0]) / 2 + 0.5 for s in (first, second)]
    spread = np.cov([w.mean(1) for w in wins]) / 20 + np.cov([w.mean(0) for w in wins]) / 40
    z = (wins[1].mean() - wins[0].mean()) / np.sqrt(spread[0, 0] + spread[1, 1] - 2 * spread[0, 1])
    assert delong(Roc(labels, first).placements(), Roc(labels, second).placements(), 20) == pytest.approx(
        (z, 2 * stats.norm.sf(abs(z)))
    )
    assert delong(Roc(labels, first).placements(), Roc(labels, first).placements(), 20) == (0, 1)


@given(SEEDS, st.integers(1, 9))
@example(seed=0, count=2 * ENTRIES_PER_BLOCK + 5)
def test_rank_ranges_are_those_of_holms_test_pair_by_pair(seed, count):
    generator = np.random.default_rng(seed)
    values = generator.normal(0, 3, count).round(1)
    replicates = values[:, None] + generator.normal(size=(count, 200)) + generator.normal(0, 5, 200)
    for own, (best, worst) in enumerate(rank_ranges(values, replicates)):
        others = np.delete(np.arange(count), own)
        z = (values[others] - values[own]) / (replicates[others] - replicates[own]).std(axis=1, ddof=1)
        clear = np.array(holm(2 * stats.norm.sf(np.abs(z)))) < 0.05
        assert (best, worst) == (1 + (clear & (z > 0)).sum(), count - (clear & (z < 0)).sum())


def test_equally_good_entries_are_seldom_told_apart():
    generator = np.random.default_rng(0)
    found = [rank_ranges(generator.normal(size=12), generator.normal(size=(12, 500)))[0].tolist() for _ in range(400)]
    assert found.count([1, 12]) >= 0.93 * 400


def test_distances_between_gaussians_of_one_dimension():
    found = distances((np.array([0.0]), np.array([[1.0]])), (np.array([3.0]), np.array([[4.0]])))
    assert found == pytest.approx({"kl": np.log(2) + 10 / 8 - 0.5, "wasserstein": np.sqrt(10), "frechet": 10})


def test_a_shared_projection_keeps_a_shift_of_the_mean():
    sample = np.random.default_rng(0).normal(size=(3, 200, 100))
    found = shifts(sample[0], {"same": sample[1, :120], "moved": sample[2] + 1})
    assert found["moved"]["wasserstein"] > 5 * found["same"]["wasserstein"]
