"""Which slices give the figure for non-native writers."""

import numpy as np
import pytest

from evaluator.metrics.scale import ScoreScale
from evaluator.reporting.report import report
from tests.support import releases

RECIPE = """
name = "essays"
test_only = true
[sources]
essays = { files = ["essays.jsonl"], label = "human", licence = "MIT" }
[[suites]]
name = "fairness"
sources = ["essays"]
human_only = true
ranked = false
"""


@pytest.mark.parametrize(
    ("domains", "key"),
    [(["Non-native"], "fairness"), (["non-native", "native"], "fairness/domain/non-native"), (["native"], None)],
)
def test_their_essays_may_be_a_domain_or_a_whole_suite(pairs, tmp_path, domains, key):
    texts = [human for human, _ in list(pairs.values())[:200]]
    rows = [{"text": text, "domain": domains[row % len(domains)]} for row, text in enumerate(texts)]
    releases.write_lines(tmp_path / "essays.jsonl", rows)
    (tmp_path / "recipe.toml").write_text(RECIPE)
    release = releases.build(tmp_path / "recipe.toml", tmp_path / "out")
    hidden = release.split("test")
    scores = np.random.default_rng(0).random(len(hidden))
    figures = report(release, hidden, scores, ScoreScale(), None, {}, resamples=20)
    expected = key and figures[key].details["half"]["flagged"] | {"slice": key}
    assert figures["overall"].details["half"]["non_native"] == expected
