import base64
import itertools
from unittest.mock import Mock

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape

from leaderboard.submissions.models import Run, Submission
from leaderboard.trials import passages
from leaderboard.trials.models import KEPT, Draft, Trial
from leaderboard.web.views import trials as views
from leaderboard.workflows import baselines
from leaderboard.workflows.trials.worker import TrialWorker
from tests.support.code import NOISE
from tests.support.languages import SENTENCES

TEXT = "The <b>government</b> shall, moreover,\r\nserve 🙂 the people."


@pytest.fixture
def trials(worker, release, monkeypatch):
    """A worker that is handed each message at once."""
    baselines.enter_chosen(release, ["tfidf"])
    worker.drain()
    (runner := TrialWorker()).beat()
    monkeypatch.setattr(
        views, "send_trial", lambda pk, text, seconds: runner.answer(pk, text) or runner.explain_waiting() or True
    )
    yield runner
    runner.sign_off()


@pytest.fixture
def real(release, monkeypatch):
    """The starter as if it were no demo, with passages as short as its paragraphs."""
    release.manifest = release.manifest.replace(demo=False)
    release.save()
    monkeypatch.setattr(passages, "PASSAGE_WORDS", 75)


def ask(client, text=TEXT, **fields):
    fields = {"text": text, "detectors": [run.pk for run in Run.objects.all()]} | fields
    return client.post("/try/", fields, follow=True)


def long_text(examples, label, count=12):
    texts, labels = examples
    return "\n\n".join([text for text, own in zip(texts, labels, strict=True) if own == label][:count])


def test_demo_data_gives_evidence_and_no_verdict(stranger, trials, examples):
    response = ask(stranger)
    assert "".join(piece.text for piece in response.context["result"].lead.evidence.pieces) == " ".join(TEXT.split())
    assert ("government</mark>" in response.text, "<b>" in response.text) == (True, False)
    page = ask(stranger, long_text(examples, 1)).text
    assert ("No verdict" in page, "demo data" in page, "Flagged" in page, "Score " in page) == (
        True,
        True,
        False,
        False,
    )


def test_one_verdict_comes_with_its_reason(stranger, trials, real, worker, release, examples, monkeypatch):
    baselines.enter_chosen(release, ["classical-lr"])
    worker.drain()
    trials.beat()
    best = stranger.get("/try/").context["offered"][0]
    human, machine = (ask(stranger, long_text(examples, label)) for label in (0, 1))
    for response in (human, machine):
        lead, shown = response.context["result"].lead, response.context["result"].passages
        assert lead.run.pk == best.id
        assert f"the threshold of {lead.verdict.threshold:.{lead.decimals}f}" in response.text
        assert f"Of {lead.verdict.humans} human texts of" in response.text
        assert f"to {lead.verdict.as_high_rate['high']:.1%} of people's texts" in response.text
        assert response.text.count(">Flagged</span>") == lead.verdict.flagged_passages
        assert lead.explained == max(shown, key=lambda passage: passage.score).number
    assert "<h2>Not flagged" in human.text
    assert machine.context["result"].lead.verdict.flagged_passages > 0
    (features,) = (
        each.evidence.features for each in [lead, *machine.context["result"].others] if each.evidence.features
    )
    assert [(f">{escape(each.title)}<" in machine.text, each.name in machine.text) for each in features] == [
        (True, False)
    ] * 6

    monkeypatch.setattr("leaderboard.workflows.trials.worker.explain", lambda scorer, text: 1 / 0)
    unexplained = ask(stranger, long_text(examples, 0))
    assert ("<h2>Not flagged" in unexplained.text, unexplained.context["trial"].is_waiting) == (True, False)


def test_a_verdict_is_withheld_unless_the_text_is_long_enough_and_in_the_boards_language(stranger, trials, real):
    english, german, chinese = (" ".join(SENTENCES[language]) for language in ("en", "de", "zh"))
    reasons = {
        SENTENCES["en"][0]: "A verdict needs 50 words, and it has 16",
        chinese: "gives no verdict on Chinese",
        f"{english} {german} {german}": "gives no verdict on German",
        f"{english} {german}": "not clearly in one language",
    }
    for text, reason in reasons.items():
        lead = ask(stranger, text).context["result"].lead
        assert reason in lead.reason
        assert lead.evidence is None
    mostly = ask(stranger, f"{english} {english} {english} {german}").context["result"]
    assert [passage.score is None for passage in mostly.passages] == [False, False, False, True]
    Run.objects.update(provenance=Run.objects.get().provenance.replace(training=None))
    Submission.objects.update(languages=[])
    assert "in German to set this one against, and the board has none" in ask(stranger, german).text
    Submission.objects.update(trained_on=["addresses"])  # what it was trained on is no measure of strangers
    assert "in English to set this one against, and the board has none" in ask(stranger, english).text


def test_the_form_warns_of_a_board_too_small_for_verdicts(stranger, trials, real, release, monkeypatch):
    humans = sum(suite.texts["dev"]["human"] for suite in release.manifest.suites if suite.ranked)
    for few, is_warned in ((humans, False), (humans + 1, True)):
        monkeypatch.setattr(views, "FEW_DEV_TEXTS", few)
        assert ("Expect no verdict" in stranger.get("/try/").text) == is_warned


def test_only_the_browser_that_sent_a_text_can_read_it_and_not_for_long(stranger, client, trials):
    ((address, _),) = ask(stranger).redirect_chain
    cookie = stranger.cookies[views.COOKIE]
    assert (cookie["httponly"], cookie["path"], cookie["max-age"]) == (True, "/try/", "")
    stored = str([*Trial.objects.values(), *Draft.objects.values()]).encode()
    stored += base64.urlsafe_b64decode(Draft.objects.get().encrypted)
    assert (b"government" in stored, cookie.value.encode() in stored) == (False, False)
    ask(client, "Another reader's text.")
    for path in (address, "/try/"):
        assert ["government" in who.get(path).text for who in (stranger, client, Client())] == [True, False, False]
        assert "no-store" in stranger.get(path)["Cache-Control"]
    client.post("/try/delete/")
    assert (Trial.objects.count(), Draft.objects.count(), stranger.get(address).status_code) == (1, 1, 200)
    Draft.objects.update(created_at=timezone.now() - KEPT)
    assert (stranger.get(address).status_code, "government" in stranger.get("/try/").text) == (404, False)
    Trial.forget_old()
    assert not Draft.objects.exists()


@pytest.mark.slow
def test_code_private_entries_and_blind_baselines_are_not_offered(
    stranger, client, trials, submit_code, worker, release, hub, trained_model
):
    baselines.enter_chosen(release, ["random", "majority"])
    submit_code(f"def score(texts): return {NOISE}", name="code")
    for name, private in (("lab/open", ""), ("lab/secret", "on")):
        hub.push(name, trained_model)
        client.post("/submit/", {"model": name, "private": private})
    worker.drain()
    trials.beat()  # ranking those may have taken longer than a heartbeat lasts
    form = stranger.get("/try/")
    offered = form.context["offered"]
    assert {entry.name for entry in offered} == {"lab/open", "TF-IDF + logistic regression"}
    assert (offered[0].rank < offered[1].rank, form.context["form"]["detectors"].value()) == (True, [offered[0].id])
    assert "is not offered" in ask(stranger).text
    assert "when each part is left out" in ask(stranger, detectors=[entry.id for entry in offered]).text


def test_a_refused_text_comes_back_whole_with_the_reason(stranger, trials, settings):
    settings.TRIALS_PER_HOUR = 3
    assert len(ask(stranger, "word " * 5000).context["result"].passages) == 25
    for text, reason in (
        ("word " * 5000 + "end", "5,001 words, and the limit is 5,000"),
        ("a" * 100_001, "100,001 char"),
    ):
        response = ask(stranger, text)
        assert (response.redirect_chain, reason in response.text, text in response.text) == (
            [("/try/", 302)],
            True,
            True,
        )
    assert "maxlength" not in response.text
    assert ["result" in ask(stranger).context for _ in range(2)] == [True, True]
    limited = [ask(stranger) for _ in range(2)]
    assert [response.status_code for response in limited] == [200, 429]  # the last is past the limit on refusals too
    assert all("limit of 3 texts" in response.text and "government" in response.text for response in limited)
    trials.sign_off()
    assert "No worker is taking texts" in ask(stranger).text


def test_the_broker_cannot_read_the_text_and_its_key_goes_once_a_worker_has_it(stranger, trials, monkeypatch):
    sent = []
    monkeypatch.setattr(views, "send_trial", lambda pk, text, seconds: sent.append((pk, text)) or True)
    ((address, _),) = ask(stranger).redirect_chain
    ((pk, message),) = sent
    assert b"government" not in message.encode() + base64.urlsafe_b64decode(message)
    assert "Waiting for a worker" in stranger.get(address).text
    trials.answer(pk, message)
    trials.explain_waiting()
    page = stranger.get(address).text
    assert ("No verdict" in page, "hx-get" in page) == (True, False)
    assert (Trial.objects.get().key, len(Trial.objects.get().answers)) == ("", 1)


@pytest.mark.slow
def test_a_verdict_does_not_wait_for_an_earlier_texts_evidence(
    client, user, stranger, worker, trials, hub, trained_model, examples, monkeypatch
):
    hub.push("lab/model", trained_model)
    client.post("/submit/", {"model": "lab/model"})
    worker.drain()
    model = [Run.objects.get(submission__owner=user).pk]
    monkeypatch.setattr(views, "send_trial", lambda pk, text, seconds: trials.answer(pk, text) or True)
    trials.beat()
    first = ask(stranger, long_text(examples, 0, count=2), detectors=model).context["trial"]
    assert (len(first.answers), first.is_waiting) == (1, True)

    using, uses, later = trials.detectors.using, itertools.count(), []

    def using_after_another_reader(run):
        if next(uses) == 5:  # in the midst of the evidence, which must not be holding the detector
            trials.beat()
            later.append(ask(Client(), detectors=model).context["trial"])
        return using(run)

    monkeypatch.setattr(trials.detectors, "using", using_after_another_reader)
    trials.explain_waiting()
    assert "withheld" in later[0].answers[0]
    for trial in Trial.objects.all():
        assert (trial.is_waiting, trial.answers[0]["evidence"]["method"]) == (False, "removal")


def test_no_evidence_is_sought_for_a_deleted_text(stranger, trials, monkeypatch):
    monkeypatch.setattr(views, "send_trial", lambda pk, text, seconds: trials.answer(pk, text) or True)
    ask(stranger)
    stranger.post(reverse("try-delete"))
    monkeypatch.setattr(trials.detectors, "using", using := Mock())
    trials.explain_waiting()
    assert not using.called


def test_a_text_of_invisible_characters_is_refused_as_empty(stranger, trials):
    assert ("Paste a text first" in ask(stranger, "\u200b \ufeff" * 50).text, Trial.objects.count()) == (True, 0)
