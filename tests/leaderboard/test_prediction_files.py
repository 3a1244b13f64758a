"""A shared task that hands out its texts: as its organiser, an entrant and a cheat meet it."""

import csv
import html
import io
import json
import re
import zipfile
from datetime import timedelta

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from evaluator.building.growth.additions import Additions
from evaluator.building.growth.growing import grow_release
from evaluator.errors import InputError
from evaluator.metrics.roc import Roc
from leaderboard.accounts.models import Token, User
from leaderboard.releases import history
from leaderboard.releases.models import HiddenTextView, Release
from leaderboard.releases.recipes import context_for
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, Submission
from leaderboard.workflows import carrying, handing_out, shared_tasks, upkeep
from leaderboard.workflows.publishing import add_draft, publish, retire
from tests.support import releases
from tests.support.filler import answers
from tests.support.workers import new_worker

RECIPE = """
name = "{name}"
[sources.texts]
files = ["{name}.jsonl"]
exposure = "fresh"
[[suites]]
name = "texts"
sources = ["texts"]
"""
DAY = timedelta(days=1)


def build(folder, name, questions, **options):
    records = [record for writer in ("human", "model") for record in answers(len(questions), writer, questions.start)]
    releases.write_lines(folder / f"{name}.jsonl", records)
    (recipe := folder / f"{name}.toml").write_text(RECIPE.format(name=name))
    return releases.build(recipe, folder / name, **options)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("cup"), "cup", range(400))


def published(built, **terms):
    draft = add_draft(built)
    Release.objects.filter(pk=draft.pk).update(**terms)
    release = publish(draft, "It is filler.")
    Submission.objects.filter(owner=None).delete()
    Study.objects.all().delete()
    return release


@pytest.fixture
def task(db, built, settings):
    settings.SHARD_TEXTS = 100
    return published(built, is_task=True, closes_at=timezone.now() + DAY, total_quota=5)


@pytest.fixture
def handed_out(task, admin_user):
    handing_out.hand_out(task, admin_user)
    return task


def change(release, **terms):
    Release.objects.filter(pk=release.pk).update(**terms)


def download(client, split):
    return [json.loads(line) for line in client.get(f"/releases/cup/{split}.jsonl").getvalue().splitlines()]


def scored(client, built, *splits, noise=0.4):
    """Rows of RAID's form from a detector that knows each label, and is unsure of it."""
    dataset, random = built.split("test", "dev"), np.random.default_rng(0)
    label_of = dict(zip(dataset.texts, dataset.labels.tolist(), strict=True))
    records = [record for split in splits for record in download(client, split)]
    return [{"id": each["id"], "score": label_of[each["text"]] + random.normal(0, noise)} for each in records]


def send(client, rows, path="/submit/predictions/", **fields):
    upload = SimpleUploadedFile("predictions.json", json.dumps(rows).encode())
    return client.post(path, {"release": "cup", "upload": upload, "scale": "raw"} | fields)


def with_token(user):
    return Client(headers={"Authorization": f"Bearer {Token.issue(user, 'tests')}"})


def test_texts_go_only_to_entrants_of_an_open_task_who_accept_its_rules(
    task, built, admin_client, user, client, stranger
):
    address, page = "/releases/cup/test.jsonl", f"/admin/releases/release/{task.pk}/hand-out/"
    assert client.get(address).status_code == 404
    assert "has not handed out its texts" in send(client, []).text
    assert client.post(page).status_code == 302
    assert client.get(address).status_code == 404
    warning = admin_client.get(page).text
    assert ("cannot be undone" in warning, "Copies give" in warning) == (True, False)
    assert "can download its test texts" in admin_client.post(page, follow=True).text
    assert "handing them out" in HiddenTextView.objects.get().what

    change(task, opens_at=timezone.now() + DAY / 2)
    assert "once cup opens" in client.get(address, follow=True).text
    change(task, opens_at=None, rules="No hand\nlabelling.")
    api, path = with_token(User.objects.create(username="scripted")), "/api/v1/releases/cup/texts/test"
    assert [stranger.get(address).status_code, stranger.get(path).status_code] == [302, 401]
    assert "accept the rules" in api.get(path).json()["detail"]
    assert "No hand" in client.get(address).text
    assert "rules have changed" in client.post(address, {"rules": "Anything goes."}).text
    content = client.post(address, {"rules": "No hand\r\nlabelling."}).getvalue()
    assert content == api.post(path, {"accept_rules": "true"}).getvalue() == api.get(path).getvalue()

    texts = [record["text"] for record in download(client, "test")]
    assert sorted(texts) == sorted(set(built.split("test").texts))
    assert built.split("reserve").texts
    assert not {*built.split("reserve").texts} & {*texts, *(record["text"] for record in download(client, "dev"))}
    assert {client.get(f"/releases/cup/{split}.jsonl").status_code for split in ("reserve", "train")} == {404}
    assert stranger.get("/api/v1/releases/cup").json()["handouts"] == ["test", "dev"]


def test_a_faulty_file_is_refused_at_once_and_costs_nothing(handed_out, built, user, client):
    rows = scored(client, built, "test")
    refusal = send(with_token(user), [*rows[1:], rows[2], {"id": "<b>", "score": 1}], "/api/v1/submissions/predictions")
    assert refusal.status_code == 400
    assert all(part in refusal.json()["detail"] for part in (rows[0]["id"], rows[2]["id"], "1 unknown id (<b>)"))
    assert "(&lt;b&gt;)" in send(client, [*rows, {"id": "<b>", "score": 1}]).text
    assert "not probabilities" in send(client, rows, scale="probability").text
    assert "not the texts" in send(client, [row | {"text": "word " * 200} for row in rows]).text
    change(handed_out, closes_at=timezone.now())
    assert "cup closed at" in send(client, rows).text
    assert not Submission.objects.exists()


@pytest.mark.parametrize("splits", [["test"], ["test", "dev"]], ids=" and ".join)
def test_a_file_is_ranked_by_the_queue_and_marked_as_not_run_by_us(handed_out, built, user, client, stranger, splits):
    rows = scored(client, built, *splits)
    assert send(client, rows[::-1], name="Mine").status_code == 302
    new_worker().drain()
    run = Run.objects.get()
    test = built.split("test")
    score_of = {each["text"]: row["score"] for each, row in zip(download(client, "test"), rows, strict=False)}
    auroc = Roc(test.labels, np.array([score_of[text] for text in test.texts])).auroc()
    (entry,) = stranger.get("/api/v1/leaderboard?release=cup").json()["entries"]
    assert (entry["kind"], entry["metrics"]["auroc"]["value"]) == ("predictions", pytest.approx(auroc, abs=1e-4))
    has_dev = "dev" in splits
    assert [bool(each) for each in (entry["metrics"]["brier"], run.findings.dev_auroc)] == [has_dev] * 2
    report = stranger.get(f"/api/v1/entries/{run.pk}").json()
    assert (report["command"], report["provenance"].get("verified")) == ("", None)
    page = stranger.get(f"/entries/{run.pk}/").text
    assert "Not run by us" in page
    assert not re.search("scored alike|detectboard evaluate", page)
    for view in ("ranking", "accusations", "plots"):
        assert "not run by us" in stranger.get(f"/releases/cup/board/?view={view}").text.lower()
    assert "It cost no quota" in send(with_token(user), rows[::-1], "/api/v1/submissions/predictions").json()["note"]


@pytest.mark.slow
def test_the_commands_fetch_the_texts_and_send_the_file(live_server, handed_out, user, detectboard, tmp_path):
    change(handed_out, rules="Be fair.")
    server = ["--server", live_server.url, "--token", Token.issue(user, "tests")]
    assert "accept the rules" in detectboard("texts", "cup", "--out", tmp_path, *server).error
    assert detectboard("texts", "cup", "--accept-rules", "--out", tmp_path, *server).error is None
    data = ["--data", tmp_path / "test.jsonl", "--data", tmp_path / "dev.jsonl"]
    scores = tmp_path / "scores.csv"
    assert detectboard("score", "builtin:random", *data, "--out", scores).error is None
    status = detectboard.json("submit", scores, "--release", "cup", *server)
    assert (status["name"], status["state"], Submission.objects.get().kind) == ("scores", "queued", "predictions")
    assert "does not exist" in detectboard("submit", tmp_path / "none.json", *server).error


def test_inverted_scores_wait_for_their_submitter_and_are_never_flipped(handed_out, built, user, client):
    send(client, scored(client, built, "test", "dev"), direction="lower")
    new_worker().drain()
    assert Run.objects.get().state == "confirm"


@pytest.mark.slow
def test_handed_out_texts_count_as_public_in_every_release(task, built, admin_user, stranger, tmp_path):
    assert "Here that is: texts" in stranger.get("/releases/cup/board/").text
    draft = add_draft(build(tmp_path, "again", range(800), earlier=history.published()))
    assert draft.crossings == []
    handing_out.hand_out(task, admin_user)
    assert "This release has none" in stranger.get("/releases/cup/board/").text
    assert "Human, public-source" in stranger.get("/releases/cup/").text
    with pytest.raises(InputError, match="were handed out by another release"):
        publish(draft, "Please.")
    with pytest.raises(InputError, match="no successor could hide them"):
        grow_release(built, Additions(), tmp_path / "grown", context_for(tmp_path))
    later = build(tmp_path, "later", range(800), earlier=history.published())
    assert not set(built.split("test").groups) & {row["group"] for row in releases.rows_of(later)}
    assert later.suites[0].dropped["handed out by an earlier release"] >= task.hidden_texts
    assert history.crossings(later) == []


@pytest.mark.slow
def test_another_board_is_spoiled_only_on_purpose_and_its_reserve_never(task, built, admin_client, stranger, tmp_path):
    board = published(build(tmp_path, "board", range(450), earlier=history.published()))
    page = f"/admin/releases/release/{task.pk}/hand-out/"
    assert "Only a shared task" in admin_client.post(page.replace(str(task.pk), str(board.pk)), follow=True).text
    swap = {"test": "reserve", "reserve": "test"}
    swapped = releases.rewritten(
        built, tmp_path / "x", lambda row: row | {"split": swap.get(row["split"], row["split"])}
    )
    change(reserving := add_draft(swapped), published_at=timezone.now())
    assert "in the reserve of changed" in admin_client.post(page, {"spoil": "on"}, follow=True).text
    retire(reserving)
    assert "Spoil those releases" in admin_client.get(page).text
    assert "hidden in board too" in admin_client.post(page, follow=True).text
    assert not Release.objects.exclude(handed_out_at=None).exists()
    admin_client.post(page, {"spoil": "on"})
    while upkeep.do_some(lambda: False):
        pass
    assert all(part in stranger.get("/").text for part in ("handed out by another release", "This release has none"))


def test_a_blind_task_ends_in_a_table_and_pages_that_need_no_server(
    handed_out, built, user, client, other, admin_client, detectboard, tmp_path
):
    change(handed_out, is_blind=True)
    name = '=1+1 <form> href="/admin/"'
    send(client, scored(client, built, "test", noise=2), name="first try", description="secret-words", private="on")
    send(client, scored(client, built, "test", "dev"), name=name)
    send(other, scored(client, built, "test", noise=1), name="Theirs", description="withdrawn-words")
    new_worker().drain()
    export = f"/admin/releases/release/{handed_out.pk}/export/"
    assert set(Run.objects.values_list("state", flat=True)) == {"held"}
    assert admin_client.get(export + "results.csv").status_code == 404
    assert "not frozen yet" in detectboard("release", "export", "cup", "--out", tmp_path / "early").error
    shared_tasks.close(handed_out)
    shared_tasks.finish_due()
    mine, theirs = (Run.objects.get(submission__name=each) for each in (name, "Theirs"))
    other.post(f"/submissions/{theirs.submission_id}/withdraw/")
    assert not carrying.live_entries().exists()  # so none is run on another release

    table = list(csv.DictReader(io.StringIO(admin_client.get(export + "results.csv").text)))
    assert [(row["rank"], row["name"], row["run_by_us"]) for row in table] == [
        ("1", f"'{name}", "no"),
        ("2", "Theirs (withdrawn)", "no"),
    ]
    assert table[0]["texts/auroc"] == table[0]["auroc"]
    entries = admin_client.get(export + "provenance.json").json()["entries"]
    assert [entry.get("upload") for entry in entries] == [
        {"name": "predictions.json", "sha256": mine.submission.upload_sha256},
        None,
    ]
    assert client.get(export + "pages.zip").status_code == 302
    archive = zipfile.ZipFile(io.BytesIO(admin_client.get(export + "pages.zip").getvalue()))
    files = {member.removeprefix("cup/"): archive.read(member).decode() for member in archive.namelist()}
    assert len(files) == len(archive.namelist())
    assert {"index.html", "release.html", f"entry-{mine.pk}.html", "results.csv", "provenance.json"} <= files.keys()
    assert name in html.unescape(files["index.html"])
    for content in files.values():
        assert not re.search(r"<form>?\s+[am]|<script|csrf|secret-words|withdrawn-words", content)
    pages = " ".join(content for file, content in files.items() if file.endswith(".html"))
    assert set(re.findall(r'(?:href|src)="(?!data:|https:)([^"#]+)', pages)) <= files.keys()
    assert not any(text[:60] in pages for text in built.split("test", "reserve").texts)
    assert detectboard("release", "export", "cup", "--out", tmp_path / "site").error is None
    assert (tmp_path / "site/index.html").read_text() == files["index.html"]
