"""Samples of a release's hidden groups."""

import numpy as np
import pytest

from evaluator.building.groups import draw
from evaluator.metrics.scale import ScoreScale
from evaluator.release.sampling import draw_sample, read_sample
from evaluator.release.slices import group_counts
from evaluator.reporting.estimates import measure_suites


@pytest.mark.parametrize("seed", range(4))
def test_a_sample_is_whole_test_groups_and_a_larger_one_holds_it(starter, seed):
    names = [suite.name for suite in starter.suites]
    sizes = sorted(np.random.default_rng(seed).integers(1, 51, 2).tolist())
    small, large = (draw_sample(starter, names, size, lambda group: draw(b"", str(seed), group)) for size in sizes)
    assert all(set(small[name]) <= set(large[name]) for name in names)

    sample, test = read_sample(starter, small), starter.split("test")
    assert set(sample.columns["split"]) == {"test"}
    for slice_, rows in sample.rows_by_slice.items():
        assert min(group_counts(sample, rows)) == sizes[0]
        in_full = starter.rows_by_slice(test)[slice_]
        assert len(rows) == sum(test.groups[row] in small[slice_.suite] for row in in_full)


def test_a_sample_of_everything_gives_the_boards_figures(starter):
    everything = draw_sample(starter, starter.ranked_suites, 10**6, len)

    def overall(dataset):
        scores = np.array([text.count(",") / 100 for text in dataset.texts])
        return measure_suites(starter, dataset, scores, ScoreScale(), resamples=1)["overall"].values

    assert overall(read_sample(starter, everything)) == pytest.approx(overall(starter.split("test")))
