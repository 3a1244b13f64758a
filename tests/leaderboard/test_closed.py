"""Closed detectors, entered through the admin's page and scored by the stand-in for their vendors."""

import re
from collections import Counter
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.utils import timezone
from sklearn.metrics import roc_auc_score

from leaderboard.accounts.models import User
from leaderboard.closed.models import Answer, ClosedEntry, SampleResult
from leaderboard.jobs.models import Stage
from leaderboard.releases.models import Disclosure, HiddenTextView, Release
from leaderboard.results.recording import score_by_text
from leaderboard.submissions.models import Submission
from leaderboard.web.archive.pages import archive_files
from leaderboard.workflows import publishing
from leaderboard.workflows.closed.sending import TEST_TEXT
from leaderboard.workflows.deleting import delete_user
from tests.support.code import NOISE
from tests.support.filler import answers
from tests.support.releases import build, rewritten, write_lines
from tests.support.vendor import KEY, KEY_VARIABLES, Vendor, score_of
from tests.support.workers import new_worker

HUMAN_ONLY = """
name = "people"
sources.people = { files = ["people.jsonl"], licence = "MIT" }
suites = [{ name = "all", sources = ["people"], human_only = true, ranked = false }]
"""


@pytest.fixture(autouse=True)
def vendor(monkeypatch, tmp_path):
    """The stand-in. It takes the place of the shipped descriptions too, so that no test can reach a real vendor."""
    with Vendor() as server:
        server.files = {name: server.describe(name, tmp_path) for name in ("gptzero", "pangram")}
        monkeypatch.setattr("evaluator.fixtures.HTTP_DESCRIPTIONS", server.files)
        for variable in KEY_VARIABLES:
            monkeypatch.setenv(variable, KEY)
        yield server


class Staff:
    """An admin on a release's page of closed detectors. Each method returns the page that follows."""

    def __init__(self, client, release):
        self.client, self.path = client, f"/admin/releases/release/{release.pk}/closed/"

    def count(self, **fields):
        chosen = {} if "description" in fields else {"shipped": "gptzero"}
        self.fields = chosen | {"suites": ["paraphrase"], "size": 50} | fields
        self.shown = self.post("count", **self.fields)
        return self.shown

    def send(self, **changes):
        plan = re.search(r'name="plan" value="(\w+)"', self.shown)[1]
        return self.post("send", **self.fields | {"plan": plan, "understood": "on"} | changes)

    def enter(self, **fields):
        self.count(**fields)
        assert "is queued" in self.send()
        return ClosedEntry.objects.latest("pk")

    def post(self, action, **fields):
        response = self.client.post(self.path, fields | {"action": action}, follow=True)
        assert response.status_code == 200
        return response.text

    def look(self):
        return self.client.get(self.path).text


@pytest.fixture
def staff(admin_client, release):
    return Staff(admin_client, release)


def work(worker, entry):
    while worker.closed.do_next():
        pass
    entry.refresh_from_db()
    return entry


def published(client, name="starter"):
    return client.get(f"/api/v1/releases/{name}/closed").json()


def sent_rows(starter, vendor, suite="paraphrase"):
    sent = set(vendor.billed)
    return [row for row in starter.table("test").to_pylist() if row["suite"] == suite and row["text"] in sent]


def auroc(rows, score):
    return pytest.approx(roc_auc_score([row["label"] for row in rows], [score(row["text"]) for row in rows]), abs=1e-4)


def test_it_is_sent_what_was_shown_and_compared_on_exactly_that(staff, vendor, worker, submit_code, starter, stranger):
    early = submit_code(f"def score(texts): return {NOISE}", name="Early")
    worker.drain()
    calls = int(re.search(r"(\d+) calls to 127.0.0.1", staff.count())[1])
    assert not vendor.times
    assert not Disclosure.objects.exists()
    staff.send()
    assert "third party" not in stranger.get("/releases/starter/").text
    entry = work(worker, ClosedEntry.objects.get())

    assert len(vendor.billed) == len(set(vendor.billed)) == calls
    rows = sent_rows(starter, vendor)
    assert {row["text"] for row in rows} == set(vendor.billed) - {TEST_TEXT}
    assert not set(vendor.billed) & set(starter.split("reserve").texts)
    assert min(len({row["group"] for row in rows if row["label"] == label}) for label in (0, 1)) == 50
    groups = len({row["group"] for row in rows})
    assert f"{groups} of this release's" in stranger.get("/releases/starter/").text

    late = submit_code("def score(texts): return [len(text) / 1e4 for text in texts]", name="Late")
    submit_code("def score(texts): return [text.count('e') / 1e4 for text in texts]", name="secret-name", private="on")
    worker.drain()
    [shown] = published(stranger)["entries"]
    assert {row["name"]: row["figure"]["value"] for row in shown["comparison"]} == {
        "GPTZero": auroc(rows, score_of),
        "Early": auroc(rows, score_by_text(early, Stage.SHARD).get),
        "Late": auroc(rows, score_by_text(late, Stage.SHARD).get),
    }
    humans = [score_of(row["text"]) > 0.5 for row in rows if not row["label"]]
    assert shown["figures"]["overall"]["half"]["flagged"]["value"] == round(sum(humans) / len(humans), 4)
    assert len(vendor.billed) == calls
    assert [row["name"] for row in stranger.get("/api/v1/leaderboard").json()["entries"]].count("GPTZero") == 0
    for path in ("/", entry.get_absolute_url()):
        page = stranger.get(path).text
        assert f"on {timezone.now().day} {timezone.now():%B %Y}" in page
        assert "of 2 other detectors" in page
        assert "secret-name" not in page

    assert SampleResult.objects.count() == 3
    delete_user(early.submission.owner)
    assert not SampleResult.objects.exists()

    staff.post("unlist", entry=entry.pk)
    assert stranger.get(entry.get_absolute_url()).status_code == 404
    assert "GPTZero" not in stranger.get("/").text
    assert "GPTZero" in stranger.get("/releases/starter/").text


@pytest.mark.parametrize("name", ["gptzero", pytest.param("pangram", marks=pytest.mark.slow)])
def test_another_worker_goes_on_without_paying_twice(staff, vendor, worker, name):
    entry = staff.enter(shipped=name)
    vendor.intercept = lambda text: worker.stopping.set() if len(vendor.received) == 20 else None
    worker.drain()
    assert 20 <= len(vendor.billed) < entry.calls

    vendor.intercept = lambda text: (402, {"error": f"No credit for {text}"}) if len(vendor.received) > 70 else None
    assert work(other := new_worker(), entry).problem == "127.0.0.1 answered 402. The account is out of credit."
    assert "No credit for" not in staff.look()
    assert "No credit for" in staff.post("log", entry=entry.pk)
    assert HiddenTextView.objects.count() == 1
    staff.count(shipped=name)
    assert "Resume it instead" in staff.send()

    vendor.intercept = lambda text: None
    staff.post("resume", entry=entry.pk)
    assert work(other, entry).state == "scored"
    assert len(vendor.billed) == len(set(vendor.billed)) == entry.calls


@pytest.mark.slow
def test_a_later_release_counts_the_groups_and_pays_only_for_new_texts(
    staff, vendor, worker, starter, stranger, admin_client, tmp_path
):
    first = work(worker, staff.enter())
    Answer.objects.update(saved_at=timezone.now() - timedelta(days=30))
    renamed = rewritten(starter, tmp_path / "later", lambda row: row | {"group": row["group"][::-1], "anchor": ""})
    later = publishing.publish(publishing.add_draft(renamed))
    Submission.objects.all().delete()
    assert published(stranger, "changed")["entries"] == []
    [exposure] = published(stranger, "changed")["exposure"]
    assert (exposure["host"], exposure["groups"]) == ("127.0.0.1", first.findings.groups)
    assert f"{first.findings.groups} of this release's" in stranger.get("/releases/changed/").text

    whole = work(worker, Staff(admin_client, later).enter(size=10**6))
    assert max(Counter(text for text in vendor.billed if text != TEST_TEXT).values()) == 1
    assert whole.calls == whole.findings.texts - first.findings.texts + 1
    assert (whole.findings.last_answer_at - whole.findings.first_answer_at).days == 30
    assert whole.seen_groups == 0

    paid = len(vendor.billed)
    again = work(worker, staff.enter(afresh="on"))
    assert len(vendor.billed) - paid == again.calls == first.calls
    assert f"had been sent {first.findings.groups} of these groups" in stranger.get(again.get_absolute_url()).text
    assert [row["difference"] for row in published(stranger)["entries"][0]["comparison"]] == [
        None,
        {"value": 0, "low": 0, "high": 0},
    ]


def test_a_wrong_key_or_description_sends_no_hidden_text(staff, vendor, worker, stranger, monkeypatch, tmp_path):
    for key, changes, problem in [
        ("", {"concurrency": 1}, "GPTZERO_API_KEY is not set"),
        ("wrong-key", {"concurrency": 2}, "It does not accept the key in GPTZERO_API_KEY"),
        (KEY, {"score": "documents.0.ai"}, "It has numbers at: documents.0.class_probabilities.ai"),
        (KEY, {"score": "percent"}, "outside the range of the scale"),
    ]:
        monkeypatch.setenv("GPTZERO_API_KEY", key)
        if changes.get("score") == "percent":
            vendor.intercept = lambda text: (200, {"percent": 87})
        entry = staff.enter(description=vendor.describe("gptzero", tmp_path, **changes).read_text())
        assert work(worker, entry).state == "stopped"
        assert problem in staff.look()
    assert "wrong-key" not in staff.look()
    assert set(vendor.received) == {TEST_TEXT}
    assert published(stranger) == {"entries": [], "exposure": []}


@pytest.mark.slow
def test_a_few_refused_texts_are_left_out_for_everyone(staff, vendor, worker, submit_code, starter, stranger):
    run = submit_code(f"def score(texts): return {NOISE}", name="Noise")
    worker.drain()
    entry = staff.enter()
    vendor.intercept = lambda text: None if text == TEST_TEXT else (422, {"error": "too short"})
    assert "refused more than 5%" in work(worker, entry).problem
    assert published(stranger)["exposure"][0]["groups"] <= 32

    refused = vendor.received[1:3]
    vendor.intercept = lambda text: (422, {"error": "too short"}) if text in refused else None
    staff.post("resume", entry=entry.pk)
    work(worker, entry)
    [shown], rows = published(stranger)["entries"], sent_rows(starter, vendor)
    assert (shown["refused"], shown["texts"]) == (2, entry.calls - 3)
    assert {row["name"]: row["figure"]["value"] for row in shown["comparison"]} == {
        "GPTZero": auroc(rows, score_of),
        "Noise": auroc(rows, score_by_text(run, Stage.SHARD).get),
    }


def test_a_careless_admin_sends_nothing(staff, vendor, worker, release):
    toml = vendor.files["gptzero"].read_text()
    for fields, problem in [
        ({"size": 49}, "fewer than 50 groups"),
        ({"suites": []}, "Choose at least one suite"),
        ({"suites": ["reserve"]}, "Select a valid choice"),
        ({"shipped": ""}, "Either choose a detector"),
        ({"description": toml, "shipped": "gptzero"}, "Either choose a detector"),
        ({"description": "name = "}, "The description is not valid TOML"),
        ({"description": toml.replace("GPTZERO_API_KEY", "DATABASE_URL")}, "no other secret of a worker is sent"),
    ]:
        page = staff.count(**fields)
        assert problem in page
        assert "Send the sample" not in page
    staff.count()
    assert "Tick the box" in staff.send(understood="")
    assert "no longer those that you saw" in staff.send(size=60)
    assert not ClosedEntry.objects.exists()

    entry = staff.enter()
    assert "already being sent" in staff.send()
    staff.post("stop", entry=entry.pk)
    assert work(worker, entry).problem == "Staff stopped it."
    staff.post("resume", entry=entry.pk)
    assert "nothing to resume" in staff.post("resume", entry=entry.pk)
    publishing.retire(release)
    assert work(worker, entry).problem == "Its release was retired."
    assert "is retired" in staff.post("resume", entry=entry.pk)
    Release.objects.update(published_at=None, retired_at=None)
    staff.count()
    assert "Send the sample" not in staff.shown
    assert Disclosure.objects.count() == 1
    assert not vendor.times


def test_only_staff_who_may_view_hidden_text_can_send_it(staff, vendor, client, user, stranger):
    staff.count()
    plan = re.search(r'name="plan" value="(\w+)"', staff.shown)[1]
    fields = staff.fields | {"action": "send", "plan": plan, "understood": "on"}
    assert stranger.post(staff.path, fields).status_code == client.post(staff.path, fields).status_code == 302
    assert client.post("/api/v1/releases/starter/closed", fields).status_code == 405
    User.objects.filter(pk=user.pk).update(is_staff=True)
    for held in ("change_release", "view_hidden_text"):
        user.user_permissions.set(Permission.objects.filter(codename__in=["view_release", held]))
        assert client.post(staff.path, fields).status_code == 403
    assert not ClosedEntry.objects.exists()


def test_a_blind_task_shows_the_disclosure_and_no_figure(staff, worker, stranger):
    Release.objects.update(is_task=True, is_blind=True, is_current=False)
    entry = work(worker, staff.enter())
    assert published(stranger)["entries"] == []
    assert stranger.get(entry.get_absolute_url()).status_code == 404
    assert "GPTZero" not in stranger.get("/releases/starter/board/").text
    assert "GPTZero" in stranger.get("/releases/starter/").text
    Release.objects.update(retired_at=timezone.now())
    assert stranger.get(entry.get_absolute_url()).status_code == 200
    copy = dict(archive_files(Release.objects.get()))
    assert f'href="closed-{entry.pk}.html"'.encode() in copy["index.html"]
    assert b"It was not run here" in copy[f"closed-{entry.pk}.html"]


@pytest.mark.slow
def test_on_human_text_alone_it_is_compared_by_brier_and_has_no_rank(admin_client, stranger, tmp_path):
    write_lines(tmp_path / "people.jsonl", answers(80))
    (tmp_path / "recipe.toml").write_text(HUMAN_ONLY)
    release = publishing.publish(publishing.add_draft(build(tmp_path / "recipe.toml", tmp_path / "out")), "A test.")
    Submission.objects.exclude(builtin="random").delete()
    entry = Staff(admin_client, release).enter(suites=["all"])
    new_worker().drain()
    [shown] = published(stranger, "people")["entries"]
    assert (shown["metric"], shown["texts"]) == ("brier", 50)
    assert [row["rank"] for row in shown["comparison"]] == [None, None]
    page = stranger.get(entry.get_absolute_url()).text
    assert "of the human texts." in page
    assert "None" not in page
