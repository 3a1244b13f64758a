"""Thresholds, false accusations and verdicts by language, and false accusations by degree of polish."""

import csv
import random

import numpy as np
import pytest

from evaluator.data.facets import POLISH_DEGREES
from leaderboard.api import schemas
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, Submission
from leaderboard.web.views import trials as trial_views
from leaderboard.workflows import baselines
from leaderboard.workflows.publishing import add_draft, publish
from leaderboard.workflows.trials.worker import TrialWorker
from tests.evaluator.test_languages import CHECKPOINT
from tests.support import releases
from tests.support.languages import SENTENCES, filler

RECIPE = """
name = "tongues"
[sources]
main = { files = ["main.jsonl"], licence = "MIT" }
spanish = { files = ["spanish.jsonl"], licence = "MIT" }
polished = { files = ["polished.jsonl"], label = "human", licence = "MIT" }
learners = { files = ["learners.jsonl"], domain = "non-native", licence = "MIT" }
natives = { files = ["natives.jsonl"], domain = "native", licence = "MIT" }
[[suites]]
name = "main"
sources = ["main"]
[[suites]]
name = "spanish"
sources = ["spanish"]
ranked = false
hidden = true
[[suites]]
name = "polished"
sources = ["polished"]
ranked = false
human_only = true
reference = "unpolished"
[[suites]]
name = "fairness"
sources = ["learners", "natives"]
ranked = false
human_only = true
"""
# Noise, plus something for each marker, and more for German and for Spanish.
DETECTOR = """
import zlib
def score_one(text):
    words = text.lower().strip(".").split()
    bias = 0.2 * bool({"der", "die", "und"} & set(words)) + 0.4 * bool({"el", "la", "que"} & set(words))
    return 0.2 * zlib.crc32(text.encode()) / 2**32 + 0.05 * min(8, words.count("zebra")) + bias
def score(texts):
    return [min(1, score_one(text)) for text in texts]
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("tongues"), random.Random(0)

    def row(language, group, label, markers, **columns):
        text = filler(language, generator, 40 - markers).replace(" ", " zebra ", markers)
        return {"text": text, "label": label, "language": language, "group": f"{language} {group}", **columns}

    def pairs(language, count):
        return [row(language, group, label, 3 * label) for group in range(count) for label in (0, 1)]

    releases.write_lines(folder / "main.jsonl", pairs("en", 400) + pairs("de", 400))
    releases.write_lines(folder / "spanish.jsonl", pairs("es", 80))
    degrees = list(enumerate(["", *POLISH_DEGREES]))
    polished = [row("en", f"p{group}", 0, step, attack=degree) for group in range(80) for step, degree in degrees]
    releases.write_lines(
        folder / "polished.jsonl", [{k: v for k, v in each.items() if k != "label"} for each in polished]
    )
    for name, markers in (("learners", 1), ("natives", 0)):
        releases.write_lines(folder / f"{name}.jsonl", [row("en", f"{name}{n}", 0, markers) for n in range(80)])
    (folder / "recipe.toml").write_text(RECIPE)
    return releases.build(folder / "recipe.toml", folder / "out")


@pytest.fixture
def release(db, built):
    published = publish(add_draft(built), "Filler.")
    Submission.objects.all().delete()
    Study.objects.all().delete()
    return published


@pytest.fixture
def run(submit_code, worker):
    submitted = submit_code(DETECTOR, languages="English, de")
    worker.drain()
    Run.objects.update(overruled_because="Its noise is a hash.")
    return Run.objects.get(pk=submitted.pk)


def scores(dataset, **columns):
    detector = {}
    exec(DETECTOR, detector)
    rows = np.all(
        [(dataset.labels if name == "label" else dataset.columns[name]) == value for name, value in columns.items()], 0
    )
    return np.array(detector["score"]([dataset.texts[row] for row in np.flatnonzero(rows)]))


def test_rates_by_language_and_polish_are_those_of_each_languages_own_threshold(run, built, stranger):
    dev, hidden = built.split("dev"), built.split("test")
    own = {code: scores(dev, suite="main", language=code, label=0).max() for code in ("de", "en")}  # under 100 texts
    general = np.sort(humans := scores(dev, suite="main", label=0))[-1 - len(humans) // 100]
    assert own["en"] < 0.2 < own["de"]
    report = stranger.get(f"/api/v1/entries/{run.pk}").json()
    assert {code: each["threshold"] for code, each in report["findings"]["language_thresholds"].items()} == own
    rates = report["slices"][0]["details"]["dev"]

    for code, suite, threshold in (("en", "main", own["en"]), ("de", "main", own["de"]), ("es", "spanish", general)):
        for label, kind in enumerate(("flagged", "caught")):
            expected = (scores(hidden, suite=suite, language=code, label=label) > threshold).mean()
            assert rates["languages"][code][kind]["value"] == pytest.approx(expected, abs=1e-4)
    for degree in ("unpolished", *POLISH_DEGREES):
        expected = (scores(hidden, suite="polished", attack=degree) > own["en"]).mean()
        assert rates["polished"][degree]["value"] == pytest.approx(expected, abs=1e-4)
    # Spanish and polished texts are flagged more, and have figures of their own.
    assert rates["languages"]["es"]["flagged"]["value"] == rates["polished"]["polish_major"]["value"] == 1
    assert rates["most_flagged"]["slice"] == "fairness/domain/non-native"

    export = stranger.get("/", {"view": "accusations", "format": "csv"}).text
    (row,) = csv.DictReader(export.splitlines())
    assert (row["made_for"], row["es_flagged_per_1000"], row["polish_major_flagged_per_1000"]) == (
        "en de",
        "1000.0",
        "1000.0",
    )
    for path in ("/?view=accusations", f"/entries/{run.pk}/"):
        page = stranger.get(path).text
        assert all(words in page for words in ("Extremely minor", "Non-native", "Spanish", "not made for it"))


def test_a_suite_shows_only_its_own_figures_and_is_ordered_by_a_metric_that_it_has(run, built, stranger):
    non_native = run.results.get(slice="overall").details["dev"]["non_native"]
    stored = run.results.get(slice="main")
    stored.details["dev"]["non_native"] = non_native  # as 0.2.1 stored it
    stored.save()
    essays = len(scores(built.split("test"), suite="fairness", domain="non-native"))
    for suite in ("overall", "main", "fairness", "polished"):
        query = {"view": "accusations", "suite": suite}
        page, (row,) = stranger.get("/", query).text, stranger.get("/", query | {"format": "json"}).json()
        has_essays = suite in ("overall", "fairness")
        assert (f"from {essays} texts" in page) == (row["non_native_flagged_per_1000"] is not None) == has_essays
        assert ("by degree of polish" in page) == (suite in ("overall", "polished"))
    board = stranger.get("/api/v1/leaderboard", {"suite": "fairness", "sort": "eer"}).json()
    assert (board["sort"], board["entries"][0]["rank"]) == ("brier", 1)
    assert stranger.get("/").text.count("<small>unranked</small>") == 3


def test_the_board_and_the_api_pick_a_language_and_filter_by_declared_ones(run, stranger):
    def board(**query):
        return stranger.get("/api/v1/leaderboard", query).json()

    german, spanish = board(language="German"), board(language="es")
    assert (german["suite"], german["slice"], spanish["suite"], spanish["slice"]) == (
        "main",
        "language/de",
        "spanish",
        "",
    )
    assert german == board(suite="main", slice="language/de")
    assert (german["release"]["languages"], german["entries"][0]["languages"]) == (["de", "en", "es"], ["en", "de"])
    assert schemas.Leaderboard.model_validate(whole := board(view="accusations")).model_dump(mode="json") == whole
    assert [board(made_for=code)["count"] for code in ("de", "es", "fr", "unknown")] == [1, 0, 0, 0]
    assert "de, en" in board(suite="main", language="fr")["detail"]
    assert ["not made for" in stranger.get("/", {"language": code}).text for code in ("de", "es")] == [False, True]
    for part in stranger.get("/api/v1/releases/tongues").json()["slices"]:
        for view in ("ranking", "accusations", "plots"):
            query = {"suite": part["suite"], "slice": part["key"].partition("/")[2], "view": view}
            assert stranger.get("/", query).status_code == 200


def test_a_trial_gives_a_verdict_only_in_a_detectors_languages(release, worker, stranger, monkeypatch):
    baselines.enter_chosen(release, ["tfidf"])
    worker.drain()
    tfidf = Run.objects.get()
    assert set(tfidf.languages) == {"de", "en"}
    (runner := TrialWorker()).beat()
    monkeypatch.setattr(
        trial_views, "send_trial", lambda pk, text, seconds: runner.answer(pk, text) or runner.explain_waiting() or True
    )

    def ask(language):
        return stranger.post("/try/", {"text": " ".join(SENTENCES[language]), "detectors": tfidf.pk}, follow=True)

    try:
        german, chinese = ask("de"), ask("zh")
    finally:
        runner.sign_off()
    verdict, own = german.context["result"].lead.verdict, tfidf.findings.language_thresholds["de"]
    assert (verdict.threshold, verdict.humans) == (own.threshold, own.dev_humans)
    assert "words in German" in german.text
    assert (chinese.context["result"].lead.verdict, "gives no verdict on Chinese" in chinese.text) == (None, True)


def test_languages_are_prefilled_from_the_card_and_can_be_changed(client, user, release, hub):
    hub.push("lab/model", CHECKPOINT, cardData={"language": ["de", "fr"]})

    def prefilled(**query):
        return client.get("/submit/training-data/", {"model": "lab/model"} | query).context["form"]["languages"].value()

    assert [prefilled(), prefilled(languages="es"), prefilled(languages="es", card_languages="es")] == [
        "de, fr",
        "es",
        "de, fr",
    ]
    assert "is not a language" in client.post("/submit/", {"model": "lab/model", "languages": "Elvish"}).text
    for typed, expected in (("", ["de", "fr"]), ("zh-CN", ["zh"]), ("", ["zh"])):
        client.post("/submit/", {"model": "lab/model", "languages": typed})
        assert Submission.objects.get().languages == expected
