import html
import json
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.queue.retries import AFTER_LOST_WORKER
from leaderboard.releases.models import Build, HiddenTextView, Release
from leaderboard.submissions.models import Run
from leaderboard.workflows import builds, reconciler
from tests.support import releases
from tests.support.code import NOISE, write_zip


@pytest.fixture
def staff(db, client):
    def sign_in(*permissions):
        user, _ = User.objects.get_or_create(username="staff", is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
        client.force_login(user)

    return sign_in


@pytest.fixture
def upload(client, staff, worker):
    def built(*paths, **fields):
        staff("add_build", "view_build")
        files = [SimpleUploadedFile(path.name, path.read_bytes()) for path in paths]
        client.post("/admin/releases/build/add/", {"uploads": files} | fields)
        worker.drain()
        return Build.objects.get()

    return built


def test_hidden_text_needs_its_own_permission_and_each_view_is_recorded(client, staff, release, starter, submit_code):
    run = submit_code(f"def score(texts): return {NOISE}")
    hidden_texts = starter.split("test").texts
    Run.objects.update(staff_log=hidden_texts[0])
    base = f"/admin/releases/release/{release.pk}"
    open_pages = [f"{base}/change/", f"{base}/texts/paraphrase/", f"/admin/submissions/run/{run.pk}/change/"]
    closed_pages = [f"{base}/hidden/paraphrase/", f"/admin/submissions/run/{run.pk}/log/"]

    def shows_hidden(path):
        page = html.unescape(client.get(path).text)
        return any(text in page for text in hidden_texts)

    staff("view_release", "change_release", "view_run")
    assert [client.get(path).status_code for path in open_pages + closed_pages] == [200] * 3 + [403] * 2
    assert client.get("/admin/submissions/run/?staff_log__startswith=A").status_code == 400
    staff("view_release", "view_run", "view_hidden_text")
    assert not any(map(shows_hidden, open_pages))
    assert not HiddenTextView.objects.exists()
    assert all(map(shows_hidden, closed_pages))
    assert [view.user.username for view in HiddenTextView.objects.all()] == ["staff"] * 2


def test_viewing_gives_no_right_to_build_or_publish(client, staff, release):
    staff("view_release", "view_build")
    assert client.post("/admin/releases/build/add/", {"shipped": "starter"}).status_code == 403
    assert client.post(f"/admin/releases/release/{release.pk}/change/", {"action": "retire"}).status_code == 403


def test_a_release_built_elsewhere_is_audited_afresh(upload, starter, tmp_path):
    changed = releases.rewritten(starter, tmp_path / "changed", releases.with_line_breaks)
    draft = upload(*changed.folder.iterdir()).release
    assert (draft.state, changed.manifest.audit.failures, len(draft.audit.failures)) == ("draft", [], 3)


def test_a_shipped_recipe_reads_an_uploaded_zip_of_its_sources(upload, pairs, tmp_path, settings):
    lines = "\n".join(map(json.dumps, releases.hc3_records(pairs)))
    built = upload(write_zip(tmp_path / "data.zip", {"HC3 copy/medicine.jsonl": lines}), shipped="hc3")
    assert (built.error, built.release.name) == ("", "hc3")
    assert "Matching lengths" in built.log
    assert built.progress == "Step 7 of 7: Writing and auditing"
    assert not list(settings.MEDIA_ROOT.glob("builds/*/data.zip"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"texts.csv": "text,label"}, "must hold one .toml recipe or a built release"),
        ({"r.toml": 'name = "r"\n[sources.a]\nfiles = ["../texts.csv"]'}, "can name uploaded files only"),
        ({"r.toml": "name ="}, "the upload/r.toml is not valid TOML"),
        (
            {
                "r.toml": 'name="r"\n[sources.a]\nfiles=["a.csv"]\n[[suites]]\nname="s"\nsources=["a"]',
                "a.csv": "x,y\n1,2",
            },
            "has no text column",
        ),
        ({"manifest.json": "{}"}, "is not a release's manifest"),
    ],
)
def test_a_build_that_cannot_work_says_why(upload, client, tmp_path, files, message):
    built = upload(write_zip(tmp_path / "upload.zip", files))
    assert message in html.unescape(client.get(f"/admin/releases/build/{built.pk}/change/").text)
    assert (built.state, Release.objects.count()) == ("failed", 1)


def test_a_build_whose_worker_is_lost_is_taken_again_up_to_a_limit(worker):
    made = builds.request_build(User.objects.create(), "starter", [])
    for _ in range(AFTER_LOST_WORKER.max_attempts):
        assert worker.builds.claim().work == made
        Build.objects.update(leased_until=timezone.now() - timedelta(minutes=1))
        reconciler.reconcile()
    assert (worker.builds.claim(), Build.objects.get().state) == (None, "failed")


def test_a_cancelled_build_leaves_no_upload(admin_client, admin_user):
    made = builds.request_build(admin_user, "", [SimpleUploadedFile("private.csv", b"text")])
    admin_client.post(f"/admin/releases/build/{made.pk}/change/")
    reconciler.tidy()
    assert not default_storage.exists(made.files[0])


def test_a_worker_with_another_split_key_builds_nothing(admin_user, worker, monkeypatch):
    builds.request_build(admin_user, "starter", [])
    monkeypatch.setenv("DETECTBOARD_SPLIT_KEY", "another key")
    worker.drain()
    assert "another split key" in Build.objects.get().error
