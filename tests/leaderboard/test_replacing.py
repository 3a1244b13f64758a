"""Nothing that a submitter does replaces a row, or does nothing, without their being told."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from leaderboard.accounts.models import Team, Token
from leaderboard.submissions.models import Run, State, Submission
from tests.support.code import NOISE, WORD_LENGTH

WARNING = "It replaces version 1 of Mine, which ranks 1, on the board"


def code(comment="", file="detector.py", body=NOISE, **fields):
    upload = SimpleUploadedFile(file, f"def score(texts): return {body}  # {comment}".encode())
    return {"upload": upload, "entry": f"{file.removesuffix('.py')}:score"} | fields


@pytest.fixture
def api(user, release, settings):
    settings.SUBMISSIONS_PER_WEEK = 10
    return Client(headers={"Authorization": f"Bearer {Token.issue(user, 'tests')}"})


def test_unnamed_uploads_get_names_of_their_own(api):
    sent = [api.post("/api/v1/submissions/code", code(comment)).json()["name"] for comment in "abac"]
    assert sent == ["detector:score", "detector:score (2)", "detector:score", "detector:score (3)"]


def test_a_ranked_version_is_not_replaced_without_a_warning(api, client, worker):
    first = code(name="Mine", file="de\u0301tecteur.py")  # its accent is a character apart, as macOS writes it
    api.post("/api/v1/submissions/code", first)
    worker.drain()
    assert Run.objects.get().state == State.RANKED

    assert WARNING in client.get("/submit/code/", {"name": " mine"}).text
    assert WARNING not in client.get("/submit/code/", {"name": "Mine", "private": "on"}).text
    assert WARNING in client.post("/submit/code/", code("b", name="MINE")).text
    assert Submission.objects.count() == 1
    assert client.post("/submit/code/", code(name="Mine", file="détecteur.py")).status_code == 302  # it is identical
    assert WARNING in client.post("/submit/code/", code("b", name="Mine", replace="on"), follow=True).text
    answer = api.post("/api/v1/submissions/code", code("c", name="Mine"))
    assert (answer.status_code, answer.json()["existing"], WARNING in answer.json()["note"]) == (201, False, True)

    for run in Run.objects.exclude(state=State.RANKED):
        api.post(f"/api/v1/submissions/{run.submission_id}/cancel")
    private = api.post("/api/v1/submissions/code", code(body=WORD_LENGTH, name="Mine", private="true")).json()
    worker.drain()
    page = client.get(private["url"]).text
    assert ("It would rank 1 of 1." in page, f"If you publish it:</strong> {WARNING}" in page) == (True, True)


def test_an_action_that_would_change_nothing_is_refused(api):
    address = f"/api/v1/submissions/{api.post('/api/v1/submissions/code', code(private='true')).json()['id']}"
    for action in ("publish", "cancel", "withdraw"):
        assert [api.post(f"{address}/{action}").status_code for _ in range(2)] == [200, 400], action
    assert "nothing to confirm" in api.post(f"{address}/confirm").json()["detail"]
    assert api.patch(address, {}, content_type="application/json").status_code == 400


def test_a_module_named_like_one_of_pythons_is_refused_at_once(api):
    answer = api.post("/api/v1/submissions/code", code(file="struct.py"))
    assert (answer.status_code, "such as my_struct" in answer.json()["detail"]) == (400, True)


def test_the_quota_of_each_team_is_shown(api, client, user):
    Team.objects.create(name="Lab", founder=user).members.add(user)
    api.post("/api/v1/submissions/code", code("a", team="Lab"))
    api.post("/api/v1/submissions/code", code("b"))
    page = client.get("/submit/").text
    assert ("<strong>8 more</strong>" in page, "Lab has <strong>9 left</strong>" in page) == (True, True)


def test_the_apis_documentation_lists_every_request_and_object(stranger, db):
    page, schema = stranger.get("/api/v1/docs").text, stranger.get("/api/v1/openapi.json").json()
    assert all(
        f"{method.upper()}</strong> {path}<" in page for path in schema["paths"] for method in schema["paths"][path]
    )
    assert all(f'id="{name}"' in page for name in schema["components"]["schemas"])
    assert 'with <a href="#SubmissionStatus">' in page
