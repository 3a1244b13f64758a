"""After a release grows: what is scored again, and what an entry's page says of its past."""

import pytest
from django.core.files.storage import default_storage

from evaluator.building.context import BuildContext
from evaluator.building.growth.growing import grow_release
from evaluator.building.growth.one_step import Addition, additions_for
from leaderboard.home import split_key
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Submission
from leaderboard.workflows import baselines, publishing
from tests.support import releases
from tests.support.code import NOISE
from tests.support.filler import answers

RECIPE = """
name = "answers"
sources.all.files = ["all.jsonl"]
suites = [{ name = "main", sources = ["all"] }]
"""
COUNTING = f"def score(texts): return print(len(texts)) or {NOISE}"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    releases.write_lines(folder / "all.jsonl", answers(260) + answers(260, "old"))
    (folder / "recipe.toml").write_text(RECIPE)
    return releases.build(folder / "recipe.toml", folder / "out")


@pytest.fixture(autouse=True)
def only_tfidf(monkeypatch):
    monkeypatch.setattr(baselines, "FIRST", ["tfidf"])


def publish(built):
    published = publishing.publish(publishing.add_draft(built), "Filler.")
    Study.objects.all().delete()
    return published


@pytest.fixture
def release(db, built):
    return publish(built)


def grown(built, folder, **options):
    file = releases.write_lines(folder / "new.jsonl", answers(260, "new"))
    additions = additions_for(built, Addition(file=file, generator="new", **options))
    return grow_release(built, additions, folder / "grown", BuildContext(split_key(), folder, folder / "cache"))


@pytest.mark.slow
def test_only_new_texts_are_scored_and_the_page_names_the_new_generator(built, submit_code, worker, stranger, tmp_path):
    first = submit_code(COUNTING)
    worker.drain()
    later = publish(successor := grown(built, tmp_path))
    newcomer = submit_code(COUNTING)
    worker.drain()
    new_texts = set(successor.split("test", "reserve").texts) - set(built.split("test", "reserve").texts)
    again, tfidf = (
        later.runs.get(submission=each) for each in (first.submission, Submission.objects.get(builtin="tfidf"))
    )
    assert sum(map(int, again.staff_log.split())) == len(new_texts) > 0

    for run in (again, tfidf):
        report = stranger.get(f"/api/v1/entries/{run.pk}").json()
        now, before = report["history"]
        assert (now["release"], now["grown_from"], before["release"]) == (later.name, "answers", "answers")
        assert before["reused_share"] == 0 < now["reused_share"]
        aurocs = {part["key"]: part["metrics"]["auroc"] for part in report["slices"]}
        assert aurocs["main/generator/old"]["value"] == before["standing"]["metrics"]["auroc"]["value"]
        (newer,) = report["newer_generators"]
        assert (newer["name"], newer["aurocs"]) == ("new", {"main": aurocs["main/generator/new"]})
        page = stranger.get(f"/entries/{run.pk}/").text
        assert all(words in page for words in ("1 generator</strong>", f'href="/entries/{before["entry"]}/"'))
    for run in (first, newcomer):
        assert stranger.get(f"/api/v1/entries/{run.pk}").json()["newer_generators"] == []


@pytest.mark.slow
@pytest.mark.parametrize("is_public", [False, True])
def test_a_baseline_is_trained_again_only_on_new_public_text(release, built, worker, tmp_path, is_public):
    worker.drain()
    draft = publishing.add_draft(grown(built, tmp_path, public=is_public))
    baselines.enter_first(draft)
    worker.drain()
    before, trial = release.runs.get(), draft.runs.get()
    assert (trial.trained != before.trained, trial.findings.reused_share == 0) == (is_public, is_public)
    publishing.discard(draft)
    assert (default_storage.exists(before.trained), default_storage.exists(trial.trained)) == (True, not is_public)
