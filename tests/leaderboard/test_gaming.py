import io
import json
import tracemalloc
import zipfile
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from evaluator.errors import InputError, Reason
from evaluator.packages import uploads
from leaderboard.accounts import outbox
from leaderboard.jobs.models import Job, Stage
from leaderboard.queue import scorers
from leaderboard.submissions.models import Run, State, Submission
from tests.support.code import NOISE

PLAIN = f"def score(texts): return {NOISE}"


def upload(client, **fields):
    fields |= {"upload": SimpleUploadedFile("d.py", PLAIN.encode()), "entry": "d:score"}
    return client.post("/submit/code/", fields, follow=True)


def test_an_identical_detector_gets_the_existing_result_but_reveals_no_private_one(
    client, user, other, worker, settings
):
    settings.SUBMISSIONS_PER_DAY = 1
    upload(other, private="on")
    worker.drain()
    assert "submitted before" not in upload(client).text
    assert "submitted before" in upload(client, name="Renamed").text
    assert "reached the limit" in upload(client, scale="raw").text
    worker.drain()
    client.force_login(type(user).objects.create(username="third"))
    assert upload(client).redirect_chain == [(f"/entries/{Run.objects.get(submission__owner=user).pk}/", 302)]
    assert Run.objects.count() == 2


@pytest.mark.parametrize(
    ("body", "state"),
    [
        (f"s = np.array({NOISE}); return (s - s.mean()) / (s.std() or 1)", State.FAILED),
        (f"seen.extend(texts); return np.array({NOISE}) + len(seen) / 300", State.FAILED),
        ("return np.random.rand(len(texts))", State.FAILED),
        (f"s = np.array({NOISE}); return np.where(s > 0.99, 1e300, np.random.rand(len(s)))", State.FAILED),
        (f"return np.array({NOISE}) + np.random.normal(0, 0.03, len(texts))", State.RANKED),
    ],
)
def test_scores_that_depend_on_more_than_their_text_do_not_rank(submit_code, worker, body, state):
    run = submit_code(f"import numpy as np\nseen = []\ndef score(texts): {body}", scale="raw")
    worker.drain()
    run.refresh_from_db()
    assert (run.state, run.failure) == (state, Reason.UNSTABLE if state == State.FAILED else None)


def test_code_cannot_pass_the_second_look_by_remembering_its_answers(submit_code, worker):
    run = submit_code(
        "import random\nseen = {}\ndef score(texts): return [seen.setdefault(t, random.random()) for t in texts]"
    )
    worker.drain()
    run.refresh_from_db()
    assert run.failure is Reason.UNSTABLE


@pytest.mark.slow
def test_weights_get_their_second_look_without_another_start(client, user, worker, hub, trained_model, monkeypatch):
    monkeypatch.setattr(scorers, "Scorer", started := Mock(wraps=scorers.Scorer))
    hub.push("lab/model", trained_model)
    client.post("/submit/", {"model": "lab/model"})
    worker.drain()
    assert (Job.objects.get(stage=Stage.INTEGRITY).done, started.call_count) == (True, 1)


def test_a_model_that_changes_or_goes_keeps_its_result_and_is_marked(client, user, stranger, worker, hub):
    def looked_at_a_day_later():
        Submission.objects.update(upstream_checked_at=timezone.now() - timedelta(days=2))
        worker.drain()
        (entry,) = stranger.get("/api/v1/leaderboard").json()["entries"]
        return entry["upstream"], entry["metrics"]

    hub.push("lab/code", {"d.py": PLAIN})
    client.post("/submit/code/", {"repository": "lab/code", "entry": "d:score"})
    mark, metrics = looked_at_a_day_later()
    assert mark == ""
    hub.push("lab/code", {"d.py": PLAIN + "# changed"})
    assert looked_at_a_day_later() == ("changed", metrics)
    hub.repos["lab/code"].status = 500
    assert looked_at_a_day_later() == ("changed", metrics)
    del hub.repos["lab/code"]
    assert looked_at_a_day_later() == ("gone", metrics)
    assert "no longer public" in stranger.get(f"/entries/{Run.objects.get().pk}/").text


def test_the_operators_token_goes_with_no_request_for_what_a_submitter_names(client, user, worker, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_operator")
    manifest = {"format": 1, "name": "llama-2-13b-cot", "models": ["meta-llama/Llama-2-13b-chat-hf"]}
    hub.push("lab/trained", {"detector.json": json.dumps(manifest | {"options": {}, "training": {}})})
    adapter = '{"peft_type": "LORA", "base_model_name_or_path": "operator/private"}'
    hub.push("lab/adapter", {"adapter_config.json": adapter, "adapter_model.safetensors": ""})
    hub.push("operator/private", {"config.json": "{}"}, status=401)
    assert "not found" in client.post("/submit/", {"model": "lab/trained"}).text
    assert "private or does not exist" in client.post("/submit/", {"model": "lab/adapter"}).text
    assert hub.authorizations == []


def test_an_archive_of_a_great_many_entries_is_refused_in_little_memory(tmp_path):
    with zipfile.ZipFile(one := io.BytesIO(), "w") as archive:
        archive.writestr("d.py", "")
    start, end = one.getvalue().index(b"PK\1\2"), one.getvalue().index(b"PK\5\6")
    index = one.getvalue()[start:end] * 10**6
    footer = one.getvalue()[end : end + 12] + len(index).to_bytes(4, "little") + one.getvalue()[end + 16 :]
    (path := tmp_path / "many.zip").write_bytes(one.getvalue()[:start] + index + footer)
    tracemalloc.start()
    with pytest.raises(InputError, match="more than 5,000 files"):
        uploads.contents(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_submitting_and_signing_in_are_rate_limited(client, user, stranger, release, settings):
    settings.ATTEMPTS_PER_HOUR = 2
    assert ["2 attempts to submit" in client.post("/submit/", {}).text for _ in range(3)] == [False, False, True]
    tries = [stranger.post("/accounts/login/", {"login": "submitter", "password": "wrong"}) for _ in range(7)]
    assert ["Too many failed" in each.text for each in (tries[0], tries[-1])] == [False, True]


def test_in_production_an_address_is_verified_first_unless_for_staff(stranger, admin_user, settings, mailoutbox):
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory"
    fields = {"username": "new", "email": "new@example.org", "password1": "a long passphrase"}
    stranger.post("/accounts/signup/", fields | {"password2": fields["password1"]})
    assert stranger.get("/submissions/").status_code == 302
    outbox.send_due()
    stranger.post("/accounts/confirm-email/" + mailoutbox[0].body.split("/confirm-email/")[1].split()[0])
    for login, password in (("new", fields["password1"]), ("admin", "password")):
        stranger.logout()
        stranger.post("/accounts/login/", {"login": login, "password": password})
        assert stranger.get("/submissions/").status_code == 200
