import base64

import pytest

from leaderboard.submissions.models import Run
from leaderboard.trials.models import Trial
from leaderboard.web.views import trials as views
from leaderboard.workflows import baselines
from leaderboard.workflows.trials import TrialWorker
from tests.support.code import NOISE

TEXT = "The <b>government</b> shall, moreover,\r\nserve 🙂 the people."


@pytest.fixture
def trials(worker, release, monkeypatch):
    """A worker that is handed each message at once."""
    baselines.enter_chosen(release, ["tfidf"])
    worker.drain()
    (runner := TrialWorker()).beat()
    monkeypatch.setattr(views, "send_trial", lambda pk, text, seconds: runner.answer(pk, text) or True)
    yield runner
    runner.sign_off()


def ask(client, text=TEXT, **fields):
    fields = {"text": text, "detectors": [run.pk for run in Run.objects.all()]} | fields
    response = client.post("/try/", fields)
    return client.post("/try/", fields | {"trial": trial.pk}) if (trial := response.context.get("trial")) else response


def test_evidence_is_highlighted_and_the_text_is_not_stored(stranger, trials):
    response = ask(stranger)
    (answer,) = response.context["answers"]
    assert "".join(piece for piece, *_ in answer.pieces) == TEXT.replace("\r", "")
    assert ("government</mark>" in response.text, "<b>" in response.text) == (True, False)
    assert "government" not in str(Trial.objects.values())


def test_code_and_private_entries_are_not_offered(stranger, client, trials, submit_code, worker, hub, trained_model):
    submit_code(f"def score(texts): return {NOISE}", name="code")
    for name, private in (("lab/open", ""), ("lab/secret", "on")):
        hub.push(name, trained_model)
        client.post("/submit/", {"model": name, "private": private})
    worker.drain()
    trials.beat()  # ranking those may have taken longer than a heartbeat lasts
    offered = stranger.get("/try/").context["offered"]
    assert {entry.name for entry in offered} == {"lab/open", "TF-IDF + logistic regression"}
    assert "valid choice" in ask(stranger).text
    answers = ask(stranger, detectors=[entry.id for entry in offered]).context["answers"]
    assert any(answer.meaning.startswith("Integrated gradients") for answer in answers), [
        each.failed for each in answers
    ]


def test_limits(stranger, trials, settings):
    settings.TRIALS_PER_HOUR = 2
    assert "the limit is 3,000" in ask(stranger, "a" * 3001).text
    assert [ask(stranger).status_code for _ in range(3)] == [200, 200, 429]
    trials.sign_off()
    assert "No worker is taking texts" in ask(stranger).text


def test_the_broker_cannot_read_the_text_and_its_key_goes_once_a_worker_has_it(stranger, trials, monkeypatch):
    sent = []
    monkeypatch.setattr(views, "send_trial", lambda pk, text, seconds: sent.append((pk, text)) or True)
    ask(stranger)
    ((pk, message),) = sent
    assert b"government" not in message.encode() + base64.urlsafe_b64decode(message)
    trials.answer(pk, message)
    assert (Trial.objects.get().key, len(Trial.objects.get().answers)) == ("", 1)
