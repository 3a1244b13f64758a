import pytest

from evaluator.building.audit import audit
from tests.support.releases import rewritten, rows_of, with_line_breaks


def test_the_starter_passes_and_its_manifest_holds_the_audit(starter):
    found = audit(starter)
    assert found == starter.manifest.audit
    assert found.failures == []
    for suite in found.suites.values():
        assert (suite.length["value"] <= 0.55, suite.formatting["value"] <= 0.6) == (True, True)
    paraphrase = next(suite for suite in starter.suites if suite.name == "paraphrase")
    assert sum(found.suites["paraphrase"].histogram["human"]) == sum(c["human"] for c in paraphrase.texts.values())


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        (with_line_breaks, "formatting alone"),
        (lambda row: row | {"text": row["text"] + " And so on." * 8 * row["label"]}, "length alone"),
    ],
)
def test_a_shortcut_fails_every_ranked_suite_and_nothing_else(starter, tmp_path, change, failure):
    failures = audit(rewritten(starter, tmp_path / "changed", change)).failures
    assert [failure in line for line in failures] == [True] * len(starter.ranked_suites)


def test_a_shortcut_that_does_not_rise_with_length_is_found_too(starter, tmp_path):
    def change(row):
        words = 60 if not row["label"] else 30 if row["id"] < "8" else 120
        return row | {"text": " ".join((row["text"].split() * 12)[:words])}

    assert audit(rewritten(starter, tmp_path / "changed", change)).suites["paraphrase"].length["value"] > 0.99


def test_a_hidden_group_or_near_copy_in_a_public_split_fails(starter, tmp_path):
    public, *_, first, second = sorted(
        rows_of(starter, "paraphrase"), key=lambda r: (r["split"] == "test", -len(r["text"]))
    )
    changes = {first["id"]: {"text": "Well. " + public["text"].upper()}, second["id"]: {"group": public["group"]}}
    found = audit(rewritten(starter, tmp_path / "changed", lambda row: row | changes.get(row["id"], {})))
    assert found.failures == ["In paraphrase, 1 hidden groups and 1 hidden texts are public too."]


def test_the_command_exits_with_1_on_failure(db, detectboard, starter, tmp_path):
    assert detectboard.json("release", "audit", starter.folder)["passed"]
    detectboard("release", "audit", rewritten(starter, tmp_path / "changed", with_line_breaks).folder)
    assert (detectboard.error, "The audit fails." in detectboard.out) == (1, True)
