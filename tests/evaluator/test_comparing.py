import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from evaluator.data.collecting import read_dataset
from evaluator.data.layout import Layout
from evaluator.metrics import accusations
from evaluator.metrics.bootstrap import RESAMPLES, SEED, draws, intervals, measure
from evaluator.metrics.curve import Curve
from evaluator.metrics.scale import ScoreScale
from evaluator.reporting import conclusions
from evaluator.reporting.comparing import ReportOptions, compare
from evaluator.reporting.flagging import DetectorScores
from evaluator.reporting.results import FPRS


def dataset_of(labels, **columns):
    values = {"id": list(range(len(labels))), "label": labels, **columns}
    return read_dataset(values, Layout(), None, by=None)


def result_of(labels, scores, options=None, scale=None, threshold=None, **columns):
    detector = DetectorScores("it", np.asarray(scores, dtype=float), scale or ScoreScale(), threshold)
    return compare(dataset_of(labels, **columns), [detector], options or ReportOptions())["detectors"][0]


def sample(size, seed=0, shift=1.5):
    random = np.random.default_rng(seed)
    labels = (random.random(size) < 0.6).astype(int)
    return labels, stats.norm.cdf(random.normal(shift * labels - 0.7))


@settings(max_examples=30)
@given(st.integers(0, 1000), st.integers(1, 4))
def test_point_values_equal_scikit_learns_whatever_the_ties(seed, decimals):
    labels, scores = sample(400, seed)
    scores = scores.round(decimals)
    result = result_of(labels, scores, ReportOptions(has_intervals=False))
    fpr, tpr, _ = roc_curve(labels, scores, drop_intermediate=False)
    assert result["metrics"]["auroc"]["value"] == pytest.approx(roc_auc_score(labels, scores))
    assert result["metrics"]["auprc"]["value"] == pytest.approx(average_precision_score(labels, scores))
    assert [result["tpr_at_fpr"][str(rate)]["value"] for rate in FPRS] == [tpr[fpr <= rate].max() for rate in FPRS]


def test_intervals_are_those_of_the_exact_bootstrap():
    labels, scores = sample(600)
    groups = [f"g{row // 3}" for row in range(600)]
    expected = measure(labels, scores.round(2), scores.round(2), groups).summary()
    for key, figure in result_of(labels, scores.round(2), group=groups)["metrics"].items():
        assert figure == pytest.approx(expected[key])


@pytest.mark.parametrize("saturates", [False, True])
def test_binning_a_large_slice_keeps_its_values_and_barely_moves_its_intervals(saturates):
    labels, scores = sample(12_000, shift=2.5)
    scores = np.clip(scores, 0.05, 0.99) if saturates else scores

    class WithTprs(Curve):
        def metrics(self, counts):
            return super().metrics(counts, FPRS)

    curve = WithTprs(labels, scores, scores, np.arange(len(labels)), balanced=False)
    replicates = np.concatenate([curve.metrics(counts) for counts in drawn_counts(len(labels))])
    result = result_of(labels, scores)
    exact = intervals(curve.metrics(None)[0], replicates)
    for ours, theirs in zip([*result["metrics"].values(), *result["tpr_at_fpr"].values()], exact, strict=True):
        assert ours["value"] == pytest.approx(theirs["value"], abs=1e-12)
        assert ours == pytest.approx(theirs, abs=(theirs["high"] - theirs["low"]) / 10)


def drawn_counts(groups):
    for chunk in draws(groups, SEED, RESAMPLES, 250_000):
        yield np.array([np.bincount(picks, minlength=groups) for picks in chunk])


@given(st.integers(1, 500), st.floats(0, 1))
def test_a_count_has_the_exact_binomial_interval(total, share):
    count = round(share * total)
    ours, theirs = accusations.exact_count(count, total, total), stats.binomtest(count, total).proportion_ci()
    assert (ours["low"], ours["high"]) == pytest.approx(theirs, abs=1e-9)


def test_copies_of_a_text_do_not_narrow_an_interval():
    once = result_of([0] * 40, np.linspace(0, 1, 40))["flagged"]["human"]
    thrice = result_of([0] * 120, np.repeat(np.linspace(0, 1, 40), 3), group=np.arange(120) // 3)["flagged"]["human"]
    assert (thrice["count"], thrice["low"], thrice["high"]) == pytest.approx((60, once["low"], once["high"]))


def test_a_safe_threshold_keeps_its_promise_on_new_texts():
    """The scores are uniform, so a threshold's true rate is one less itself."""
    dataset, random = dataset_of([0] * 500), np.random.default_rng(1)
    rates = []
    for _ in range(400):
        options = ReportOptions(max_fpr=0.05, has_intervals=False)
        result = compare(dataset, [DetectorScores("it", random.random(500))], options)["detectors"][0]
        rates.append(1 - result["safe_threshold"]["flagged"]["threshold"])
    assert 0.01 < np.mean(np.array(rates) > 0.05) <= 0.06


@pytest.mark.parametrize("scale", [ScoreScale(), ScoreScale("logit"), ScoreScale("raw", higher_is_machine=False)])
def test_the_safe_threshold_flags_the_same_when_it_is_given_back(scale):
    labels, scores = sample(2000)
    safe = result_of(labels, scores, ReportOptions(has_intervals=False), scale)["safe_threshold"]["flagged"]
    assert result_of(labels, scores, ReportOptions(has_intervals=False), scale, safe["threshold"])["flagged"] == safe
    assert safe["human"]["count"] == accusations.allowed_false_alarms(*[int((labels == 0).sum())] * 2, 0.01) > 0


def test_too_few_texts_or_saturated_scores_give_no_safe_threshold():
    few = result_of([0] * 100, np.linspace(0, 1, 100))
    assert few["safe_threshold"] == {"max_fpr": 0.01, "more_texts": 199, "flagged": None}
    saturated = result_of([0] * 300, [1] * 5 + [0] * 295)
    assert "No threshold keeps" in conclusions.findings(saturated)[-1]


def test_the_innocent_share_follows_bayes_rule():
    scores = [1] * 10 + [0] * 90 + [1] * 80 + [0] * 20
    innocent = result_of([0] * 100 + [1] * 100, scores, ReportOptions(cheating_rate=0.2))["innocent_share"]
    assert innocent["low"] < innocent["value"] == pytest.approx(0.08 / (0.08 + 0.16)) and innocent["high"] > 1 / 3


def test_slices_meet_the_right_human_texts():
    labels, scores = sample(900)
    domain = np.array(["news", "blog", "mail"] * 300)
    domain[(domain == "mail") & (labels == 0)] = "blog"
    generator = np.where(labels, np.array(["a", "b"] * 450), "")
    options = ReportOptions([("domain",), ("generator",), ("domain", "generator")])
    slices = result_of(labels, scores, options, domain=domain, generator=generator)["slices"]
    human = labels == 0
    expected = {
        "domain/news": domain == "news",
        "domain/mail": (domain == "mail") | human,
        "generator/a": (generator == "a") | human,
        "domain/news/generator/b": (domain == "news") & ((generator == "b") | human),
    }
    for key, rows in expected.items():
        assert slices[key]["metrics"]["auroc"]["value"] == pytest.approx(roc_auc_score(labels[rows], scores[rows]))
    assert slices["generator/a"]["flagged"]["human"] is None
    assert slices["domain/news"]["flagged"]["human"]["count"] == ((domain == "news") & human & (scores > 0.5)).sum()


def test_detectors_are_ranked_on_the_texts_that_all_of_them_scored():
    labels, good = sample(800, shift=2.5)
    random = np.random.default_rng(5)
    twin, poor = np.clip(good + random.normal(0, 0.002, 800), 0, 1), random.random(800)
    poor[:100] = np.nan
    detectors = [DetectorScores(name, scores) for name, scores in {"poor": poor, "good": good, "twin": twin}.items()]
    comparison = compare(dataset_of(labels), detectors, ReportOptions())
    assert (comparison["texts"], comparison["left_out"]) == (700, 100)
    assert "700 of 800" in comparison["warnings"][0]
    assert [each["rank_range"] for each in comparison["detectors"]] == [[1, 2], [1, 2], [3, 3]]
    assert [each["verdict"] for each in comparison["differences"]] == ["unclear", "better", "better"]
    gap = next(each for each in comparison["differences"] if (each["first"], each["second"]) == ("good", "poor"))
    aurocs = [roc_auc_score(labels[100:], scores[100:]) for scores in (good, poor)]
    assert gap["metrics"]["auroc"]["value"] == pytest.approx(aurocs[0] - aurocs[1])
    assert "cannot tell it apart" in conclusions.headline(comparison)
