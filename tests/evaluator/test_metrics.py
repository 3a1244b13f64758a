import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from evaluator.metrics.bootstrap import bootstrap, draws, measure, number_groups
from evaluator.metrics.curve import Curve
from evaluator.metrics.scale import ScoreScale
from evaluator.reporting.estimates import measure_suites


def reference(labels, scores, weights=None):
    fpr, tpr, _ = sk.roc_curve(labels, scores, drop_intermediate=False)
    return [
        sk.roc_auc_score(labels, scores),
        sk.average_precision_score(labels, scores, sample_weight=weights),
        np.interp(0, fpr + tpr - 1, fpr),
        sk.brier_score_loss(labels, scores, sample_weight=weights),
        fpr[tpr >= 0.95 - 1e-12].min(),
    ]


def values(labels, scores):
    scores = np.array(scores, dtype=float)
    return measure(np.array(labels), scores, scores).values.tolist()


score = st.one_of(st.floats(0, 1), st.sampled_from([0, 0.25, 0.5, 1]))
side = st.lists(score, min_size=1, max_size=45)


@given(side, side, st.booleans(), st.integers(0, 1000))
def test_point_values_and_resamples_match_scikit_learn(human, machine, balanced, seed):
    labels, scores = np.repeat([0, 1], [len(human), len(machine)]), np.array(human + machine, dtype=float)
    groups = np.random.default_rng(seed).integers(12, size=len(labels))
    counts = np.vstack(
        [np.ones(12, dtype=np.int32), *(np.bincount(row, minlength=12) for row in next(draws(12, seed, 2, 99)))]
    )
    for row, found in zip(
        counts, Curve(labels, scores, scores, groups, balanced=balanced).metrics(counts), strict=True
    ):
        drawn = np.repeat(np.arange(len(labels)), row[groups])
        if len(set(labels[drawn])) < 2:
            assert np.isnan(found[[0, 1, 2, 4]]).all()
        else:
            weights = 1 / np.bincount(labels[drawn])[labels[drawn]] if balanced else None
            assert found == pytest.approx(reference(labels[drawn], scores[drawn], weights), abs=1e-9)


def test_fpr_is_never_read_below_95_percent_tpr():
    hard_labels = [1] * 2 + [0] * 98 + [1] * 92 + [0] * 8
    assert values([0] * 100 + [1] * 100, hard_labels)[4] == 1


def test_exactly_95_percent_tpr_is_enough():
    assert values([0] * 20 + [1] * 20, [0.5] * 20 + [0.9] * 19 + [0.1])[4] == 0


def test_eer_is_interpolated_across_a_tie():
    assert values([0, 0, 0, 0, 1, 1], [0.1, 0.1, 0.1, 0.5, 0.5, 0.9])[2] == pytest.approx(1 / 6)


def test_constant_scores_are_chance_and_inverted_ones_stay_inverted():
    assert values([0, 0, 1, 1], [0.5] * 4) == [0.5, 0.5, 0.5, 0.25, 1]
    assert values([0, 1], [1, 0]) == [0, 0.5, 1, 1, 1]


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_leaves_only_brier_defined(label):
    summary = measure(np.full(3, label), np.full(3, 0.5), np.full(3, 0.5)).summary()
    assert {name: figure and figure["value"] for name, figure in summary.items() if figure} == {"brier": 0.25}


def test_copies_within_a_group_do_not_narrow_the_interval():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=200)
    scores, groups = random.normal(labels), [f"g{i}" for i in range(200)]
    once = measure(labels, scores, groups=groups).summary()["auroc"]
    assert measure(np.tile(labels, 5), np.tile(scores, 5), groups=groups * 5).summary()["auroc"] == pytest.approx(once)


def test_intervals_cover_the_true_auroc_about_95_times_in_100():
    random, labels, covered = np.random.default_rng(1), np.repeat([0, 1], 150), 0
    for seed in range(200):
        curve = Curve(labels, random.normal(labels), None, np.arange(300), balanced=False)
        auroc = bootstrap([curve], 300, seed, resamples=300)[0].summary()["auroc"]
        covered += auroc["low"] <= 0.76025 <= auroc["high"]  # the normal distribution at 1 / sqrt(2)
    assert 182 <= covered <= 198


def test_groups_are_numbered_whatever_the_order_of_rows():
    assert number_groups(["b", "a", "b"])[0].tolist() == [1, 0, 1]


def test_overall_is_the_mean_of_suites_in_every_resample(starter):
    split = starter.split("test")
    scores = np.random.default_rng(0).normal(split.labels)
    estimates = measure_suites(starter, split, scores, ScoreScale("logit"))
    overall, suites = estimates["overall"], [estimates[name] for name in starter.ranked_suites]
    assert overall.replicates.shape == (1000, 5)
    assert overall.replicates == pytest.approx(np.mean([suite.replicates for suite in suites], axis=0))
    rows = split.columns["suite"] == starter.suites[0].name
    weights = 1 / np.bincount(split.labels[rows])[split.labels[rows]]
    assert suites[0].values == pytest.approx(reference(split.labels[rows], 1 / (1 + np.exp(-scores[rows])), weights))


def test_saturated_logits_still_rank():
    logits, score_scale = np.array([50.0, 60, 70, 80]), ScoreScale("logit")
    assert (
        measure(np.array([0, 0, 1, 1]), score_scale.oriented(logits), score_scale.probabilities(logits)).values[0] == 1
    )


@pytest.mark.parametrize("unit", [1e-9, 1, 1e300])
def test_calibration_does_not_depend_on_the_unit_of_raw_scores(unit):
    labels = np.repeat([0, 1], [900, 300])
    scores = np.random.default_rng(0).normal(2 * labels - 1) * unit
    score_scale = ScoreScale("raw").calibrated(labels, scores)
    assert score_scale.probabilities(np.array([-1.0, 0, 1]) * unit) == pytest.approx([0.12, 0.5, 0.88], abs=0.05)


def test_calibration_never_flips_a_score():
    labels = np.repeat([0, 1], 50)
    scores = np.random.default_rng(0).normal(-3 * labels)
    assert set(ScoreScale("raw").calibrated(labels, scores).probabilities(scores)) == {0.5}


def test_a_reference_counts_in_its_own_slice_only_and_each_attack_faces_the_suites_humans(starter):
    split = starter.split("test")
    scores = np.select([split.columns["attack"] == level for level in ("L0", "L1", "L2")], [0.0, 0.9, 0.5], 0.5)
    auroc = {key: e.values[0] for key, e in measure_suites(starter, split, scores, ScoreScale()).items()}
    assert [auroc[f"humanized/attack/{level}"] for level in ("L0", "L1", "L2")] == [0, 1, 0.5]
    l1, l2 = ((split.columns["attack"] == level).sum() for level in ("L1", "L2"))
    assert auroc["humanized"] == pytest.approx((l1 + l2 / 2) / (l1 + l2))


@given(st.integers(1, 500), st.integers(1, 3000))
def test_the_draws_are_those_of_one_resample_at_a_time_whatever_the_chunk(groups, chunk):
    """Stored replicates are compared with new ones, so the draws can never change."""
    generator = np.random.default_rng(7)
    expected = [generator.integers(groups, size=groups) for _ in range(9)]
    assert np.array_equal(np.concatenate(list(draws(groups, 7, 9, chunk))), expected)
