"""The reserve, and what an entrant can learn from published figures."""

import numpy as np
import pytest

from benchmarks import ladder
from evaluator import fixtures
from evaluator.integrity.overfitting import ReserveTest
from evaluator.integrity.quota import submissions_per_week
from evaluator.metrics.scale import ScoreScale
from evaluator.release.folder import HIDDEN_SPLITS
from evaluator.release.validation import small_slices
from evaluator.reporting.report import report
from tests.support import releases
from tests.support.cheats import labels_in
from tests.support.releases import hc3_records, write_lines

HC3 = 'layout = "hc3"\nfiles = ["qa.jsonl"]'


def groups(release, split):
    return set(release.split(split, texts=False).groups)


def test_a_fifth_of_the_hidden_groups_are_reserved_and_are_in_no_count(starter):
    reserve, test = groups(starter, "reserve"), groups(starter, "test")
    assert (0.13 < len(reserve) / len(reserve | test) < 0.27, reserve & test) == (True, set())
    counted = sum(sum(suite.texts["test"].values()) for suite in starter.suites)
    assert counted == len(starter.split("test").texts)


def test_the_reserve_is_the_same_in_another_release_and_differs_with_the_key(starter, tmp_path):
    recipe = fixtures.RECIPES["starter"]
    fewer = releases.build(recipe, tmp_path / "fewer", changes={"suites": releases.read_recipe(recipe).suites[:1]})
    assert groups(fewer, "reserve") == groups(starter, "reserve") & (groups(fewer, "reserve") | groups(fewer, "test"))
    other = releases.build(recipe, tmp_path / "other", b"another key")
    assert len(groups(other, "reserve") & groups(starter, "reserve")) < len(groups(starter, "reserve")) / 3


@pytest.mark.parametrize("count", [105, 115, 125])
def test_a_small_suite_keeps_the_groups_that_it_needs(build, pairs, tmp_path, count):
    write_lines(tmp_path / "qa.jsonl", hc3_records(pairs)[:count])
    release = build(HC3)
    hidden = len(groups(release, "test") | groups(release, "reserve"))
    assert bool(small_slices(release)) == (hidden < 50)


def test_curves_and_calibration_owe_nothing_to_hidden_scores(starter):
    split, generator = starter.split("test"), np.random.default_rng(0)
    dev = {text: generator.random() for text in starter.split("dev").texts}
    first, second = (
        report(starter, split, generator.random(len(split.texts)), ScoreScale(), 0.9, dev, 0) for _ in "ab"
    )
    assert set(first["overall"].curves) == {"human", "machine", "roc", "precision", "calibration"}
    for key, part in first.items():
        assert part.curves == second[key].curves
        assert part.details["secondary"]["ece"] == second[key].details["secondary"]["ece"]


def test_only_a_large_ranked_suite_is_cut_by_length(starter):
    def facets(groups):
        suites = [s.replace(groups={"test": {"human": groups, "machine": groups}}) for s in starter.suites]
        release = type(starter)(starter.folder, starter.manifest.replace(suites=suites))
        return {part.facet for part in release.rows_by_slice(release.split("test"))}

    assert facets(300) - facets(299) == {"length"}


@pytest.mark.slow
def test_a_weeks_probes_leave_a_blind_entry_near_chance_and_many_weeks_lose_it_its_rank(starter):
    blind, quota = ladder.Ladder(starter, None, resamples=0), submissions_per_week(starter.manifest)
    lessons = blind.lessons(fitted_on=700, count=200)
    week = [climb.auroc for climb in blind.climbs(lessons, quota) if climb.is_ranked]
    assert 0.53 < np.mean(week) < np.quantile(week, 0.9) <= 0.60
    # After 50 probes an entry still passes now and then, so the outcome would turn on the starter's exact texts.
    assert [climb.is_ranked for climb in blind.climbs(lessons, 200)] == [False]


@pytest.mark.parametrize("strength", [0, 1, 4.5])
def test_an_honest_detector_is_refused_under_once_in_a_thousand(starter, strength):
    generator, labels = np.random.default_rng(1), labels_in(starter, *HIDDEN_SPLITS)
    scores = {text: strength * label + generator.normal() for text, label in labels.items()}
    assert ladder.false_refusals(starter, scores, 2000) <= 1


def test_knowing_the_test_split_alone_is_refused(starter):
    known = labels_in(starter, "test")
    scores = {text: known.get(text, 0.5) for text in labels_in(starter, *HIDDEN_SPLITS)}
    assert not ReserveTest(starter).outcome(scores).passed


@pytest.mark.parametrize(("sizes", "quota"), [([200], 2), ([2500], 10), ([5000, 5000, 60], 2), ([10**5], 50)])
def test_the_quota_grows_with_the_release_but_heeds_its_smallest_suite(starter, sizes, quota):
    ranked = starter.manifest.ranked_suites[0]
    suites = [ranked.replace(groups={"test": {"human": size, "machine": 2 * size}}) for size in sizes]
    assert submissions_per_week(starter.manifest.replace(suites=suites)) == quota
