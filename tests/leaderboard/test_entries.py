"""An entry's report, comparisons and the study of generalisation."""

import html
import io
import shlex
import zipfile

import numpy as np
import pytest

from evaluator.data.dataset import Dataset
from evaluator.metrics.scale import ScoreScale
from evaluator.release.folder import Release
from evaluator.reporting.findings import public_findings
from evaluator.studies import generalisation, samples
from leaderboard.studies.models import Study
from tests.support.code import NOISE, WORD_LENGTH


@pytest.fixture
def entries(submit_code, worker):
    runs = [
        submit_code(f"def score(texts): return {body}", name=f"{n} {{&}}")
        for n, body in enumerate([WORD_LENGTH, NOISE])
    ]
    worker.drain()
    return runs


def numbers(value):
    if isinstance(value, dict | list):
        return [number for each in (value.values() if isinstance(value, dict) else value) for number in numbers(each)]
    return [value] if isinstance(value, float) else []


def test_false_accusations_are_those_of_a_threshold_fixed_on_dev(stranger, entries, starter):
    def score(texts):
        return np.array(eval(WORD_LENGTH, {"texts": texts}))

    (dev, dev_labels), hidden = starter.examples("dev"), starter.split("test")
    threshold = np.quantile(score(dev)[dev_labels == 0], 0.99, method="inverted_cdf")
    report = stranger.get(f"/api/v1/entries/{entries[0].pk}").json()
    slices, flags = {part["key"]: part["details"]["dev"] for part in report["slices"]}, score(hidden.texts) > threshold
    for name, label in (("flagged", 0), ("caught", 1)):
        rates = {
            s: flags[(hidden.columns["suite"] == s) & (hidden.labels == label)].mean() for s in starter.ranked_suites
        }
        assert {s: slices[s][name]["value"] for s in rates} == pytest.approx(rates, abs=6e-5)
        assert slices["overall"][name]["value"] == pytest.approx(np.mean(list(rates.values())), abs=6e-5)
    assert slices["overall"]["most_flagged"]["value"] == max(part["flagged"]["value"] for part in slices.values())
    assert all(round(number, 4) == number for number in numbers(report["slices"]))


def test_the_command_on_an_entrys_page_reproduces_its_public_figures(
    stranger, entries, detectboard, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    zipfile.ZipFile(io.BytesIO(stranger.get("/releases/starter/public.zip").getvalue())).extractall()
    (tmp_path / "detector.py").write_text(f"def score(texts): return {WORD_LENGTH}")
    report = stranger.get(f"/api/v1/entries/{entries[0].pk}").json()
    suites = detectboard.json(*shlex.split(report["command"])[1:])["suites"]
    assert {name: round(s["auroc"]["value"], 4) for name, s in suites.items()} == report["findings"]["dev_auroc"]


def test_mistakes_come_from_dev_and_never_from_a_private_source(starter):
    scores = {text: len(text) / 10**5 for text in starter.examples("dev")[0]}
    found = public_findings(starter, scores, ScoreScale()).to_json()["mistakes"]
    assert all(
        any(" ".join(t.split()).startswith(m["text"][:80]) for t in scores) for m in found["human"] + found["machine"]
    )
    assert found["human"][0]["probability"] > found["machine"][0]["probability"]
    private = [source.replace(redistribute=False, exposure="fresh") for source in starter.manifest.sources]
    closed = Release(starter.folder, starter.manifest.replace(sources=private))
    assert public_findings(closed, scores, ScoreScale()).to_json()["mistakes"] == {"human": [], "machine": []}


def test_the_badge_and_the_citation(stranger, entries):
    assert "rank" in (badge := stranger.get(f"/entries/{entries[0].pk}/badge.svg")).text
    assert badge["Content-Type"] == "image/svg+xml"
    assert r"title = {{0 \{\&amp;\} on Detectboard" in stranger.get(f"/entries/{entries[0].pk}/").text


def test_a_comparison_is_paired(stranger, entries, submit_code, worker):
    twin = submit_code(f"def score(texts): return [s / 2 for s in {WORD_LENGTH}]", name="twin")
    worker.drain()
    query = {"entry": [entries[0].pk, twin.pk, entries[1].pk]}
    rows = stranger.get("/api/v1/compare", query).json()["slices"]
    for row in rows:
        same, noise = row["others"]
        assert (same["difference"], same["verdict"]) == ({"value": 0, "low": 0, "high": 0}, "unclear")
        assert noise["difference"]["value"] == pytest.approx(noise["figure"]["value"] - row["first"]["value"])
        assert (same["delong"] is not None) == (row["key"] in ("continuation", "paraphrase", "humanized"))
    assert "not clearly different" in stranger.get("/compare/", query).text
    assert "two to four" in stranger.get("/api/v1/compare", {"entry": [twin.pk]}).json()["detail"]
    assert "There is no entry 999" in stranger.get("/compare/", {"entry": [twin.pk, 999]}).text


@pytest.mark.slow
def test_a_study_trains_on_each_suite_and_tests_on_all(stranger, release, worker, encoder, monkeypatch):
    pin = generalisation.pin_builtin
    monkeypatch.setattr(generalisation, "pin_builtin", lambda name: pin(name, [encoder] * name.startswith("embedding")))
    Study.request(release, ["tfidf"])
    assert "steps to go" in stranger.get("/releases/starter/generalisation/").text
    worker.drain()
    found = stranger.get("/api/v1/releases/starter").json()["generalisation"]
    assert (found["steps_left"], found["failed"]) == (0, {})
    (matrix,) = found["domains"]
    assert [row["name"] for row in matrix["rows"]] == matrix["columns"]
    assert matrix["rows"][0]["cells"][0]["low"] > 0.5
    assert [row["generator"] for row in found["shift"]["rows"]]
    assert {row["generator"] for row in found["shift"]["rows"]} == set(found["generators"][0]["columns"])
    assert "Does distance predict failure?" in stranger.get("/releases/starter/generalisation/").text


def test_a_studys_tests_share_no_group_with_its_training(starter):
    trains = samples.by_generator(starter, starter.split("train"), 20)
    tests = samples.by_generator(starter, starter.split("test"))
    assert trains and tests
    assert not {g for part in trains.values() for g in part.groups} & {
        g for part in tests.values() for g in part.groups
    }


def test_a_studys_sample_does_not_follow_the_names_of_groups():
    """A name starts with what the group is anchored on, which goes with its source."""
    groups = [f"{kind}{number}" for kind in "qt" for number in range(200)]
    chosen = samples._some_groups(Dataset(groups, np.zeros(400, int), groups, {}), np.arange(400), 100)
    assert 30 < sum(group.startswith("q") for group in chosen.groups) < 70


def test_the_admin_shows_typed_records_as_json(admin_client, submit_code):
    run = submit_code(f"def score(texts): return {NOISE}")
    page = admin_client.get(f"/admin/submissions/submission/{run.submission_id}/change/").text
    assert '{"kind": "code", ' in html.unescape(page)
