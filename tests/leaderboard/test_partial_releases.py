"""Releases that are a test only, or of human text only, from the queue to every page."""

import pytest

from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, State, Submission
from leaderboard.workflows import baselines, notifications
from leaderboard.workflows.publishing import add_draft, publish
from tests.support import releases
from tests.support.code import WORD_LENGTH

RECIPES = {
    "test-only": 'test_only = true\n[[suites]]\nname = "all"\nsources = ["humans", "machines"]',
    "human-only": '[[suites]]\nname = "all"\nsources = ["humans"]\nhuman_only = true\nranked = false',
}
SOURCES = """
[sources]
humans = { files = ["humans.jsonl"], label = "human", licence = "MIT" }
machines = { files = ["machines.jsonl"], label = "machine", licence = "MIT" }
"""
RAW = "def score(texts): return [len(text) / len(text.split()) for text in texts]"


@pytest.fixture(scope="module", params=RECIPES)
def built(request, pairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    for side, name in enumerate(("humans", "machines")):
        rows = [{"text": texts[side], "group": id} for id, texts in list(pairs.items())[:150]]
        releases.write_lines(folder / f"{name}.jsonl", rows)
    (folder / "recipe.toml").write_text(f'name = "{request.param}"\n{RECIPES[request.param]}\n{SOURCES}')
    return releases.build(folder / "recipe.toml", folder / "out")


@pytest.fixture
def release(db, built):
    published = publish(add_draft(built), "A test.")
    assert "tfidf" not in published.runs.values_list("submission__builtin", flat=True)
    Submission.objects.exclude(builtin="random").delete()
    return published


def test_detectors_are_scored_and_every_page_says_what_is_missing(
    release, built, submit_code, worker, client, stranger
):
    plain = submit_code(f"def score(texts): return {WORD_LENGTH}")
    raw = submit_code(RAW, scale="raw")
    broken = submit_code("def score(texts): raise ValueError('a typo')")
    assert baselines.enter_chosen(release, ["tfidf"])[1] == [
        "TF-IDF + logistic regression: This release has no public texts of both classes to train on."
    ]
    worker.drain()
    notifications.queue_due()
    broken.refresh_from_db()
    assert (broken.attempted, "a typo" in broken.detail + broken.log) == (False, True)
    assert set(Run.objects.exclude(pk=broken.pk).values_list("state", flat=True)) == {State.RANKED}
    assert (Study.objects.get().done, Study.objects.get().outcomes) == (True, {})

    board = stranger.get("/api/v1/leaderboard?view=accusations").json()
    entries = {entry["id"]: entry for entry in board["entries"]}
    hidden = built.split("test")
    humans = [text for text, label in zip(hidden.texts, hidden.labels, strict=True) if not label]
    flagged = sum(len(text) / len(text.split()) > 5 for text in humans) / len(humans)
    assert entries[plain.pk]["details"]["half"]["flagged"]["value"] == round(flagged, 4)
    assert [
        entries[plain.pk]["details"]["dev"],
        entries[raw.pk]["details"]["half"],
        entries[raw.pk]["metrics"]["brier"],
    ] == [None] * 3
    is_human_only = built.manifest.is_human_only
    assert [entry["rank"] is None for entry in entries.values()] == [is_human_only] * 3
    assert (entries[raw.pk]["metrics"]["auroc"] is None) == is_human_only

    missing = board["release"]["missing_figures"][0]
    compared = f"compare/?entry={plain.pk}&entry={raw.pk}"
    views = [f"?view={view}&suite={suite}" for view in ("ranking", "accusations", "plots") for suite in ("", "all")]
    for path in ("", *views, f"entries/{plain.pk}/", f"entries/{raw.pk}/", compared, f"{compared}&metric=brier"):
        page = stranger.get(f"/{path}").text
        assert (missing in page, "None" in page.replace(">None</option>", "").replace("None: ", "")) == (True, False), (
            path
        )
    others = [f"{view}&format=csv" for view in views] + [
        f"entries/{raw.pk}/badge.svg",
        f"releases/{release.name}/",
        f"releases/{release.name}/generalisation/",
        f"submissions/{raw.submission_id}/",
        "submissions/",
        f"api/v1/entries/{raw.pk}",
        f"api/v1/releases/{release.name}",
        f"api/v1/compare?entry={plain.pk}&entry={raw.pk}",
    ]
    assert [path for path in others if client.get(f"/{path}").status_code != 200] == []

    assert "No detector is ready" in stranger.get("/try/").text  # neither Random nor code is offered


def test_a_baseline_that_learns_is_not_carried_to_a_release_that_cannot_train_it(db, starter, built, monkeypatch):
    monkeypatch.setattr("leaderboard.releases.history.crossings", lambda built: [])  # the two share their texts
    publish(add_draft(starter))
    later = publish(add_draft(built), "A test.")
    assert set(later.runs.values_list("submission__builtin", flat=True)) == {"random", "openai-roberta", "perplexity"}
