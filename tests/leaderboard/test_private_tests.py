import io
import json
import zipfile
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.serializers import serialize
from django.test import Client
from django.utils import timezone

from leaderboard.accounts.models import Team, Token, User
from leaderboard.private_tests import storage
from leaderboard.private_tests.models import Kind, PrivateTest, Step
from leaderboard.queue.turns import Turn
from leaderboard.releases.models import HiddenTextView
from leaderboard.submissions.models import Run
from leaderboard.workflows.exporting import export
from leaderboard.workflows.private_tests.requests import Tidier
from tests.support.code import NOISE, WORD_LENGTH, write_module
from tests.support.files import filler, write, write_docx

# It says all that it is given, and raises with a text that holds the word "explode".
TELLTALE = f"""
def score(texts):
    print(*texts)
    assert not any("explode" in text for text in texts), texts
    return {WORD_LENGTH}
"""
ROWS = [
    {
        "Essay ID": f"pupil{n}",
        "Essay": f"Zyzzyva {filler(n, n % 4 == 0)}",
        "By": ["AI", "pupil"][n % 8 > 0],
        "Year": n % 2,
    }
    for n in range(48)
]
OPTIONS = {"field": ["text=Essay", "label=By", "id=Essay ID"], "human": "pupil", "by": "year"}


def upload_of(path):
    return SimpleUploadedFile(path.name, path.read_bytes())


@pytest.fixture
def owner(db):
    made = User.objects.create(username="office")
    (client := Client(headers={"Authorization": f"Bearer {Token.issue(made, 'tests')}"})).force_login(made)
    client.user = made
    return client


@pytest.fixture
def table(tmp_path):
    return write(tmp_path / "essays.csv", ROWS)


@pytest.fixture
def entry(submit_code, worker):
    run = submit_code(TELLTALE, allows_private_tests="on")
    worker.drain()
    return Run.objects.get(pk=run.pk)


@pytest.fixture
def start(owner, table):
    def post(**fields):
        response = owner.post("/api/v1/tests", {"files": upload_of(table)} | OPTIONS | fields)
        assert response.status_code == 201, response.text
        return f"/api/v1/tests/{response.json()['id']}"

    return post


def scores_file(tmp_path):
    return write(tmp_path / "vendor.csv", [{"Paper ID": f"pupil{n}", "AI writing": f"{2 * n}%"} for n in range(48)])


def test_a_test_gives_the_figures_of_compare_and_is_its_owners_alone(
    owner,
    other,
    stranger,
    client,
    entry,
    worker,
    start,
    table,
    detectboard,
    tmp_path,
    caplog,
    django_capture_on_commit_callbacks,
):
    vendor = scores_file(tmp_path)
    fields = [*OPTIONS["field"], "score=AI writing"]
    address = start(entry=entry.pk, scores=upload_of(vendor), field=fields, threshold="vendor=20%")
    assert owner.get(address).json()["state"] == "reading"
    worker.drain()
    result = owner.get(address).json()
    options = [word for field in fields for word in ("--field", field)] + ["--human", "pupil", "--by", "year"]
    detector = f"{entry.submission.name}={write_module(tmp_path, TELLTALE)}:score"
    expected = detectboard.json("compare", detector, vendor, "--data", table, *options, "--threshold", "vendor=20%")
    expected["detectors"][0].pop("run")
    assert {key: result[key] for key in expected} == expected
    assert result["detectors"][0]["flagged"]["human"]["count"] == 6

    page = result["url"]
    text = f"{page}flagged/1/4/"
    assert owner.post(text).status_code == 302
    worker.drain()
    assert "<mark" in owner.get(text).text and "a false accusation" in owner.get(text).text
    assert "On the public board it flags" in owner.get(page).text
    addresses = [address, f"{address}/scores.csv", f"{address}/report.html", page, text, f"{page}flagged/1/"]
    addresses += [f"{page}report.html", f"{page}scores.csv"]
    assert {owner.get(each).status_code for each in addresses} == {200}
    for outsider in (other, stranger, client):  # the last is the entrant's
        assert {outsider.get(each).status_code for each in addresses} <= {302, 401, 404}
        assert {outsider.post(each).status_code for each in (text, f"{page}delete/")} <= {302, 404}
    in_the_database = serialize("json", [*Step.objects.all(), *PrivateTest.objects.all(), Run.objects.get(pk=entry.pk)])
    assert not any(word in in_the_database + caplog.text for word in ("Zyzzyva", "pupil1", "essays.csv"))

    (team := Team.objects.create(name="Office", founder=owner.user)).members.add(User.objects.get(username="other"))
    PrivateTest.objects.update(team=team)
    assert other.get(page).status_code == 200
    with django_capture_on_commit_callbacks(execute=True):
        assert owner.delete(address).status_code == 204
    assert (result["id"] in storage.stored_tests(), worker.folder.exists(), Step.objects.count()) == (False, False, 0)


def test_a_failure_says_nothing_of_the_texts_and_consent_is_needed(
    owner, client, entry, worker, start, tmp_path, caplog
):
    bad = write(tmp_path / "bad.csv", [*ROWS, ROWS[0] | {"Essay ID": "x", "Essay": "Zyzzyva words explode here."}])
    address = start(entry=entry.pk, files=upload_of(bad))
    worker.drain()
    result = owner.get(address).json()
    assert (result["state"], result["error"]) == (
        "failed",
        "No detector could score these texts. The detector raised an exception.",
    )
    assert "Zyzzyva" not in caplog.text + serialize("json", Run.objects.all())

    queued = start(entry=entry.pk)
    worker.private_tests.do_next()
    client.post(f"/submissions/{entry.submission_id}/private-tests/", {"allow": "no"})
    worker.drain()
    assert "no longer offered" in owner.get(queued).json()["error"]
    refused = owner.post("/api/v1/tests", {"files": upload_of(bad), "entry": entry.pk})
    assert (refused.status_code, owner.get("/api/v1/tests").json()["entries"]) == (400, [])


def test_the_preview_guesses_and_can_be_corrected_without_our_names(owner, worker, table, tmp_path):
    page = owner.post("/tests/", {"files": upload_of(table), "scores": upload_of(scores_file(tmp_path))}).url
    assert "Reading your files" in owner.get(page).text
    worker.drain()
    shown = owner.get(page)
    assert "We read 48 texts, and take it that people wrote all of them." in shown.text
    choices = {"text": "essay", "writer": json.dumps(["by", "pupil"]), "id": "essay id", "by": "year"}
    choices |= {"column0": "ai writing", "threshold0": "20%", "max_fpr": "10%", "cheating_rate": "10%"}
    owner.post(page, choices | {"preview": ""})
    worker.drain()
    assert "42 by people and 6 by machines" in (text := owner.get(page).text) and "a score for 48 of the 48" in text
    assert "between 0 and 1" in owner.post(page, choices | {"writer": "as read", "max_fpr": "5", "start": ""}).text
    owner.post(page, choices | {"writer": "as read", "start": ""})
    assert Step.objects.filter(kind=Kind.READ).count() == 2
    worker.drain()
    assert "It would falsely accuse 34 of 42 human texts." in owner.get(page).text


def test_a_mark_among_an_exports_scores_does_not_make_another_column_the_scores(owner, worker, table, tmp_path):
    rows = [
        {"Essay ID": row["Essay ID"], "Similarity": f"{n}%", "AI writing": "*%" if n == 3 else "45%"}
        for n, row in enumerate(ROWS)
    ]
    export_file = write(tmp_path / "export.csv", rows)
    page = owner.post("/tests/", {"files": upload_of(table), "scores": upload_of(export_file)}).url
    worker.drain()
    shown = owner.get(page)
    assert "ai writing is '*%'" in shown.context["preview"].problem
    assert shown.context["form"]["column0"].value() == "ai writing"


def test_labels_that_cannot_be_read_do_not_default_to_human(owner, worker, tmp_path):
    rows = [{"text": row["Essay"], "label": ["yes", "no", ""][n % 3]} for n, row in enumerate(ROWS)]
    page = owner.post("/tests/", {"files": upload_of(write(tmp_path / "marked.csv", rows))}).url
    worker.drain()
    writer = owner.get(page).context["form"]["writer"]
    assert writer.value() == writer.field.choices[0][0] == ""
    choices = {"text": "text", "max_fpr": "1%", "cheating_rate": "10%", "preview": ""}
    assert "Say who wrote the texts." in owner.post(page, choices).text
    owner.post(page, choices | {"writer": (chosen := json.dumps(["label", "no"]))})
    worker.drain()
    shown = owner.get(page).context
    assert "label is missing" in shown["preview"].problem and shown["form"]["writer"].value() == chosen


def test_documents_come_loose_or_zipped_and_bad_ones_are_named(owner, worker, tmp_path):
    documents = [write_docx(tmp_path / f"{name}.docx", filler(n, 0)) for n, name in enumerate(["~root", "a[1]"])]
    with zipfile.ZipFile(bundle := io.BytesIO(), "w") as archive:
        archive.writestr("human/a.txt", filler(1, 0))
        archive.writestr("machine/b.txt", filler(1, 1))
    uploads = {
        "We read 2 texts, and take it": list(map(upload_of, documents)),
        "0 by people and 2 by": [
            *map(upload_of, documents),
            SimpleUploadedFile("roster.csv", b"File,Label\n~root.docx,ai\na[1].docx,ai\n"),
        ],
        "1 by people and 1 by machines": SimpleUploadedFile("all.zip", bundle.getvalue()),
        ">broken.pdf is not a readable .pdf file": SimpleUploadedFile("broken.pdf", b"%PDF"),
    }
    pages = {words: owner.post("/tests/", {"files": files}).url for words, files in uploads.items()}
    worker.drain()
    assert [words in owner.get(page).text for words, page in pages.items()] == [True] * 4


def test_the_quota_counts_texts_even_of_a_deleted_test(owner, worker, start, settings, tmp_path):
    settings.TEST_TEXTS_PER_WEEK = 60
    scores = write(tmp_path / "scores.json", [n / 50 for n in range(48)])
    first = start(scores=upload_of(scores))
    worker.private_tests.do_next()
    owner.delete(first)
    second = start(scores=upload_of(scores))
    worker.drain()
    assert owner.get(second).json()["error"] == "That takes 48 of your 60 texts in 7 days, and 12 are left."
    settings.MAX_TEST_TEXTS = 10
    third = start(scores=upload_of(scores))
    worker.drain()
    assert "at most 10 texts" in owner.get(third).json()["error"]


def test_tests_expire_and_staff_visits_are_recorded(owner, other, release, table, django_capture_on_commit_callbacks):
    page = owner.post("/tests/", {"files": upload_of(table)}).url
    test = PrivateTest.objects.get()
    assert round((test.expires_at - timezone.now()) / timedelta(1)) == 30
    User.objects.get(username="other").user_permissions.add(Permission.objects.get(codename="view_privatetest"))
    assert "Your visit has been recorded" in other.get(page).text
    assert other.post(f"{page}delete/").status_code == 404
    assert (HiddenTextView.objects.count(), "Staff last opened it" in owner.get(page).text) == (1, True)
    exported = zipfile.ZipFile(io.BytesIO(b"".join(export(owner.user))))
    assert f"private-tests/{test.pk}/upload.zip" in exported.namelist()
    PrivateTest.objects.update(expires_at=timezone.now())
    assert (owner.get(page).status_code, Step.waiting().count()) == (404, 0)
    storage.Folder("left-by-a-crash").write("texts-0.json", "[]")
    with django_capture_on_commit_callbacks(execute=True):
        Tidier().tidy()
    assert storage.stored_tests() == []


def test_tests_and_submissions_take_turns(owner, user, worker, submit_code, table):
    """Whoever was served longer ago goes first, whichever kind of work is theirs."""
    run = submit_code(f"def score(texts): return {NOISE}")
    owner.post("/tests/", {"files": upload_of(table)})
    earlier = timezone.now() - timedelta(hours=1)
    User.objects.update(served_at=timezone.now())
    User.objects.filter(pk=user.pk).update(served_at=earlier)
    assert worker.private_tests.claim() is None
    assert worker.private_tests.wants_worker(run)
    User.objects.filter(pk=owner.user.pk).update(served_at=earlier - timedelta(hours=1))
    worker.runs.turn = Turn(run, seconds=240)  # a preview does not wait for the end of it
    assert worker.private_tests.claim().work.kind == Kind.READ
    assert worker.runs.wants_worker(owner.user)
