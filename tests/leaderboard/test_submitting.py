import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from leaderboard.accounts.models import User
from leaderboard.queue.models import Worker
from leaderboard.submissions.models import Run, State, Submission
from tests.support.code import NOISE
from tests.support.models import variant

pytestmark = pytest.mark.usefixtures("release")

PLAIN = f"def score(texts): return {NOISE}"


def test_submitting_needs_an_account(client):
    assert client.post("/submit/", {"model": "lab/model"}).url.startswith("/accounts/login/")


def test_a_pasted_url_is_pinned_at_once(client, user, hub, trained_model):
    commit = hub.push("lab/model", trained_model)
    page = client.post("/submit/", {"model": "https://huggingface.co/lab/model/tree/main"}, follow=True).text
    assert Submission.objects.get().name == "lab/model"
    assert commit[:12] in page
    assert "Position 1 in the queue" in page


def test_unclear_labels_are_put_to_the_submitter(client, user, hub, trained_model, tmp_path):
    hub.push("lab/model", variant(trained_model, tmp_path / "model", id2label={0: "LABEL_0", 1: "<b>LABEL_1"}))
    page = client.post("/submit/", {"model": "lab/model", "name": "Kept name"}).text
    assert all(
        part in page for part in ("Which classes mean machine-written?", "Class 1: &lt;b&gt;LABEL_1", "Kept name")
    )
    client.post("/submit/", {"model": "lab/model", "classes_of": "lab/other", "machine_classes": ["0"]})
    assert not Submission.objects.exists()
    client.post("/submit/", {"model": "lab/model", "classes_of": "lab/model", "machine_classes": ["0"]})
    assert Submission.objects.get().spec.machine_classes == [0]


@pytest.mark.parametrize(
    ("options", "message"), [({"gated": "auto"}, "is gated"), ({"status": 503}, "could not be reached")]
)
def test_the_form_shows_why_a_model_cannot_be_taken(client, user, hub, trained_model, options, message):
    hub.push("lab/model", trained_model, **options)
    assert message in client.post("/submit/", {"model": "lab/model"}).text
    assert not Run.objects.exists()


def test_pickles_are_taken_even_where_no_worker_has_a_sandbox(client, user, hub, trained_model, tmp_path, worker):
    Worker.objects.update(sandbox_problem="It is broken.")
    hub.push("lab/model", variant(trained_model, tmp_path / "model", pickled=True))
    client.post("/submit/", {"model": "lab/model"})
    assert not Run.objects.get().submission.needs_sandbox


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"entry": "score"}, "Write it as module:callable"),
        ({"repository": "lab/code"}, "Either upload the code or name a Hub repository"),
        ({"requirements": "--index-url file:///tmp"}, "is not a requirement"),
        ({"models": "/etc"}, "is not a Hub model"),
        ({"upload": SimpleUploadedFile("code.zip", b"text")}, "code.zip is not a readable zip"),
    ],
)
def test_the_code_form_names_the_cause(client, user, fields, message):
    valid = {"upload": SimpleUploadedFile("detector.py", PLAIN.encode()), "entry": "detector:score"}
    assert message in client.post("/submit/code/", valid | fields).text
    assert not Run.objects.exists()


def test_an_oversized_upload_is_refused_unread(client, user, settings):
    settings.MAX_UPLOAD_BYTES = 1e6
    response = client.post("/submit/code/", {"upload": SimpleUploadedFile("big.zip", bytes(3_000_000))})
    assert (response.status_code, "The limit is 1 MB" in response.text) == (413, True)


def test_the_quota_counts_all_but_the_platforms_failures(client, submit_code, settings):
    settings.SUBMISSIONS_PER_DAY = 1
    submit_code(PLAIN)
    Run.objects.update(state=State.FAILED, reason="WORKER_LOST")
    client.post(f"/submissions/{submit_code(PLAIN).submission_id}/cancel/")
    third = {"upload": SimpleUploadedFile("detector.py", PLAIN.encode()), "entry": "detector:score"}
    assert "limit of 1 submissions" in client.post("/submit/code/", third).text


def test_a_failed_check_shows_its_log_and_what_to_do(client, submit_code, worker):
    run = submit_code("print('<script>hello</script>')\nimport absent_package")
    worker.drain()
    page = client.get(run.submission.get_absolute_url()).text
    assert all(
        part in page for part in ("&lt;script&gt;hello", "absent_package", "List missing packages under requirements")
    )


@pytest.mark.slow
def test_inverted_scores_wait_for_confirmation_and_then_rank_unflipped(client, user, worker, hub, trained_model):
    hub.push("lab/model", trained_model)
    address = client.post("/submit/", {"model": "lab/model", "machine_classes": ["1"]}).url
    worker.drain()
    assert "The polarity looks inverted" in client.get(address).text
    assert not Run.objects.get().jobs.filter(stage="shard").exists()
    client.post(f"{address}confirm/")
    worker.drain()
    assert client.get("/api/v1/leaderboard").json()["entries"][0]["metrics"]["auroc"]["value"] < 0.3


def test_only_the_owner_can_see_or_change_a_submission(client, submit_code):
    run = submit_code(PLAIN)
    address = run.submission.get_absolute_url()
    client.force_login(User.objects.create(username="another"))
    responses = [
        client.get(address),
        client.post(f"{address}cancel/"),
        client.post(f"{address}confirm/"),
        client.get(f"/entries/{run.pk}/"),
    ]
    assert [response.status_code for response in responses] == [404] * 4
    assert Run.objects.get().state == State.QUEUED
