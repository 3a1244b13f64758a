"""Handouts, and reading the prediction files that answer them."""

import io
import json
import random

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaluator.data.predictions import Predictions, read_predictions
from evaluator.errors import InputError
from evaluator.local.score_output import write_scores
from evaluator.metrics.roc import Roc
from evaluator.metrics.scale import ScoreScale
from evaluator.release.handout import copy_shortcuts, write_handout
from evaluator.scoring.predictions import require_usable

TEST, DEV = ["test-a", "test-b", "test-c"], ["dev-a", "dev-b"]


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_predictions(folder / name, TEST, DEV)


def pan(rows):
    return "".join(json.dumps({"id": id, "label": score}) + "\n" for id, score in rows)


def handout(texts, secret="secret"):
    write_handout(out := io.StringIO(), secret, "test", texts)
    return [json.loads(line) for line in out.getvalue().splitlines()]


def test_a_handouts_ids_and_order_say_nothing_of_labels_or_groups(starter):
    split = starter.split("test")
    records = handout(split.texts)
    assert records == handout(random.Random(0).sample(split.texts, len(split)) + split.texts[:9])
    assert {tuple(record) for record in records} == {("id", "text")}
    assert sorted(record["text"] for record in records) == sorted(set(split.texts))
    assert not {record["id"] for record in records} & {record["id"] for record in handout(split.texts, "another")}
    row_of = {text: row for row, text in enumerate(split.texts)}
    rows = [row_of[record["text"]] for record in records]
    assert Roc(split.labels[rows], np.arange(len(rows), dtype=float)).auroc() == pytest.approx(0.5, abs=0.06)
    groups = np.array(split.groups)[rows]
    assert (groups[1:] == groups[:-1]).mean() < 0.03


def test_copies_are_found_to_give_labels_away_where_suites_share_a_source(starter):
    shortcuts = copy_shortcuts(starter)
    assert list(shortcuts) == starter.ranked_suites
    assert min(shortcuts.values()) > 0.6


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".csv"])
def test_what_score_writes_is_read_in_the_order_of_the_ids(tmp_path, suffix):
    write_scores(path := tmp_path / f"scores{suffix}", [(["dev-b", *TEST[::-1], "dev-a"], [5.0, 3.0, 2.0, 1.0, 4.0])])
    assert [each.tolist() for each in read_predictions(path, TEST, DEV)] == [[1, 2, 3], [4, 5]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pan.jsonl", pan(zip(TEST, [0.25, 0.5, 1], strict=True))),
        ("by-id.json", '{"test-c": 1, "test-a": 0.25, "test-b": 0.5}'),
        ("both.tsv", "ID\tlabel\tScore\ntest-a\t0\t0.25\ntest-b\t0\t0.5\ntest-c\t1\t1\n"),
    ],
)
def test_other_forms_are_read(tmp_path, name, content):
    assert [each.tolist() for each in read(tmp_path, name, content)] == [[0.25, 0.5, 1], []]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "p.jsonl",
            pan([("test-a", 1), ("test-a", 1), ("test-x", 0), ("test-c", None), ("dev-a", 1)]),
            r"2 test texts \(test-b, test-c\).*1 dev text \(dev-b\).*1 unknown id \(test-x\).*1 repeated id \(test-a\)",
        ),
        ("p.jsonl", pan(enumerate([0.1, 0.2, 0.3])), "No id of p.jsonl is one of this release's.*such as test-a"),
        ("p.json", "[0.1, 0.2, 0.3]", "needs an id, and a score .* It has: score"),
        ("p.jsonl", pan([("test-a", 1), ("test-b", "machine")]), "^p.jsonl, line 2: label is 'machine'"),
        ("p.jsonl", pan([("test-a", 1), ("test-b", float("inf"))]), "must be a finite number"),
        ("p.jsonl", pan([("test-a", 1), ("\ud800", 1)]), r"unknown id \(\?\)"),
        ("p.json", "", "has no rows"),
        ("p.json.gz", "", "must end in one of"),
    ],
)
def test_a_faulty_file_is_refused_with_every_fault(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


JSON = st.recursive(
    st.sampled_from([*TEST, None, True, 0.5, 10**400, "50%"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "score", "label", *TEST]), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["p.json", "p.csv"]), JSON.map(json.dumps) | st.binary(max_size=30))
def test_any_file_gives_a_finite_score_for_each_text_or_an_input_error(tmp_path, name, content):
    try:
        scores = read(tmp_path, name, content).test
    except InputError:
        return
    assert np.isfinite(scores).sum() == len(TEST)


def test_scores_must_fit_their_declared_scale_and_differ():
    wide = Predictions(np.array([0.5, 0.6]), np.array([-2.0]))
    require_usable(wide, ScoreScale("logit"))
    with pytest.raises(InputError, match=r"from -2 to 0\.6, so they are not probabilities"):
        require_usable(wide, ScoreScale())
    with pytest.raises(InputError, match=r"Every text has the score 0\.5"):
        require_usable(Predictions(np.array([0.5, 0.5]), np.array([])), ScoreScale())
