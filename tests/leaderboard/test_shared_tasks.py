"""Shared tasks, as their organiser, their entrants and an entrant who cheats meet them."""

import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from evaluator.errors import InputError, Reason
from leaderboard.accounts.models import Team, Token, User
from leaderboard.releases.models import Release
from leaderboard.results.models import Result
from leaderboard.submissions.models import Run, State, Submission
from leaderboard.web.forms.submissions import CodeForm
from leaderboard.workflows import carrying, publishing, shared_tasks
from leaderboard.workflows.reconciler import reconcile, send_mail
from leaderboard.workflows.runs import lifecycle
from leaderboard.workflows.runs.transitions import Event
from tests.leaderboard.test_every_address import ADDRESSES
from tests.support import releases
from tests.support.code import write_module
from tests.support.tasks import GENERATOR, Entrant, write_recipe
from tests.support.workers import new_worker

HOUR = timedelta(hours=1)


def built_in(folder, **options):
    return releases.build(write_recipe(folder, **options)[0], folder / "out")


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    return built_in(tmp_path_factory.mktemp("cup"))


@pytest.fixture(scope="module")
def other_texts(tmp_path_factory):
    return built_in(tmp_path_factory.mktemp("plate"), name="plate", start=1000)


@pytest.fixture(autouse=True)
def only_the_random_baseline(monkeypatch):
    monkeypatch.setattr("leaderboard.workflows.baselines.FIRST", ["random"])


@pytest.fixture
def organiser(db):
    (client := Client()).force_login(User.objects.create(username="organiser", is_staff=True, is_superuser=True))

    def press(release, action, **fields):
        fields |= {"action": action, "confirmed": "yes"}
        page = client.post(f"/admin/releases/release/{release.pk}/change/", fields, follow=True)
        release.refresh_from_db()
        return page.text

    return press


@pytest.fixture
def task(cup, organiser):
    """A blind task that is open, and has no rules."""
    draft = publishing.add_draft(cup)
    organiser(draft, "terms", is_blind="on", total_quota=3)
    assert "published as a shared task" in organiser(draft, "publish", waiver="A test.")
    return draft


@pytest.fixture
def ada(db):
    return Entrant("ada")


def set_terms(task, **terms):
    Release.objects.filter(pk=task.pk).update(**terms)
    task.refresh_from_db()


def refusal(response):
    assert response.status_code in (400, 429), response.text
    return response.json()["detail"]


def team_of(name, *entrants):
    (team := Team.objects.create(name=name, founder=entrants[0].user)).members.add(*(each.user for each in entrants))
    return team


def finals(entrant):
    listed = entrant.get("/api/v1/submissions").json()["submissions"]
    return [each["name"] for each in listed if entrant.get(f"/api/v1/submissions/{each['id']}").json()["final"]]


def test_a_task_takes_submissions_that_name_it_between_its_times(task, ada):
    assert Release.current() is None
    assert "Name one of those that are open: cup" in refusal(ada.enter("unnamed", release=""))
    assert "no release called 'cap'" in refusal(ada.enter("misspelt", release="cap"))
    set_terms(task, opens_at=timezone.now() + HOUR)
    assert "cup opens at" in refusal(ada.enter("early"))
    set_terms(task, opens_at=None, closes_at=timezone.now() + HOUR)
    assert ada.enter("in time").json()["release"] == "cup"
    set_terms(task, closes_at=timezone.now())
    assert "cup closed at" in refusal(ada.enter("late"))
    assert [each.name for each in ada.user.submissions.all()] == ["in time"]


def test_a_form_that_was_valid_before_the_deadline_is_refused_after_it(task, ada):
    fields = {"entry": "detector:score", "release": "cup"}
    form = CodeForm(ada.user, fields, {"upload": SimpleUploadedFile("detector.py", b"def score(texts): ...")})
    assert form.is_valid()
    shared_tasks.close(task)
    with pytest.raises(InputError, match="closed at"):
        form.enter()


def test_rules_are_accepted_once_and_again_when_they_change(task, ada):
    set_terms(task, rules="No <b>lookups</b>.")
    page = ada.get("/submit/code/").text
    assert "No &lt;b&gt;lookups" in page
    assert "accept the rules of cup" in refusal(ada.enter("first"))
    assert "accept the rules of cup" in refusal(ada.enter("first", accept_rules="no"))
    assert ada.enter("first", accept_rules="true").status_code == ada.enter("second").status_code == 201
    assert "I accept" not in ada.get("/submit/code/").text

    set_terms(task, rules="No ensembles.")
    assert "accept the rules of cup" in refusal(ada.enter("third"))
    assert "rules have changed" in refusal(ada.enter("third", accept_rules=re.search(r'"(rules-\w+)"', page)[1]))
    assert ada.enter("third", accept_rules="true").status_code == 201
    assert [each.rules for each in ada.user.acceptances.all()] == ["No <b>lookups</b>.", "No ensembles."]


def test_each_open_release_has_its_own_quota_and_its_own_entries(task, other_texts, ada, settings):
    settings.SUBMISSIONS_PER_WEEK = 1
    board = publishing.publish(publishing.add_draft(other_texts), "A test.")
    assert board.previous is None
    assert ada.enter("same", release="").status_code == 201
    # The same detector is a new submission in a task, so it cannot slip past the task's quota.
    assert [ada.enter(name).status_code for name in ("same", "same", "two", "three")] == [201, 200, 201, 201]
    Submission.objects.filter(runs__release=task).update(created_at=timezone.now() - timedelta(days=30))
    assert refusal(ada.enter("four")) == "You have reached the limit of 3 submissions scored on hidden text in cup."
    set_terms(task, total_quota=9, daily_quota=1)
    assert ada.enter("four").status_code == 201
    assert "limit of 1 submissions in 24 hours" in refusal(ada.enter("five"))

    carrying.restore_entries()
    assert [release.runs.filter(submission__owner=ada.user).count() for release in (board, task)] == [1, 4]
    assert "/releases/cup/" in Client().get("/").text


def test_nobody_gets_a_second_final_entry_or_quota_through_another_team(task, ada):
    bob = Entrant("bob")
    team_of("Lab", ada, bob)
    team_of("Spare", ada)
    assert ada.enter("one", team="Lab").status_code == 201
    for entrant, team in ((ada, ""), (ada, "Spare"), (bob, "")):
        assert "with the team Lab" in refusal(entrant.enter("extra", team=team))
    assert [bob.enter(name, team="Lab").status_code for name in ("two", "three", "four")] == [201, 201, 429]
    assert finals(ada) == finals(bob) == ["three"]


def test_the_final_entry_is_the_last_public_one_picked_and_cannot_change_after_the_deadline(task, ada):
    set_terms(task, total_quota=9)
    first, second = (ada.enter(name).json()["id"] for name in ("first", "second"))
    private = ada.enter("private", private="on").json()["id"]
    assert finals(ada) == ["second"]
    assert "this one is private" in refusal(ada.act(private, "pick"))
    assert Entrant("eve").act(first, "pick").status_code == 404
    assert ada.act(second, "pick").json()["final"] and ada.act(first, "pick").json()["final"]
    ada.enter("later")
    assert finals(ada) == ["first"]

    shared_tasks.close(task)
    for submission, action in ((second, "pick"), (first, "cancel"), (first, "withdraw"), (private, "publish")):
        assert "has closed" in refusal(ada.act(submission, action))
    assert "closed at" in refusal(ada.enter("first", private="on"))
    assert finals(ada) == ["first"]


def test_a_closed_task_waits_for_a_run_that_the_platform_failed_but_not_for_a_confirmation(task, ada, organiser):
    task.runs.all().delete()
    lost = Run.objects.get(pk=ada.enter("lost").json()["entry"])
    ada.act(lost.submission_id, "pick")
    stalling = Run.objects.filter(pk=ada.enter("stalling").json()["entry"])
    stalling.update(state=State.CONFIRM, public_check={"reading": {}})
    with lifecycle.locked(lost.pk) as run:
        lifecycle.apply(run, Event.FAILED, Reason.WORKER_LOST)
    assert "waits for 2 runs" in organiser(task, "close")
    shared_tasks.finish_due()
    assert stalling.get().state == State.SCORING
    lifecycle.cancel(stalling.get())
    shared_tasks.finish_due()
    assert Release.objects.get().phase == "closed"

    Run.objects.filter(pk=lost.pk).update(finished_at=timezone.now() - 2 * HOUR)
    carrying.restore_entries()
    assert lost.submission.runs.first().state == State.QUEUED
    assert "is finished. Its board is frozen" in organiser(task, "retire")
    assert lost.submission.runs.first().failure == Reason.TASK_FINISHED
    assert "result is final" in organiser(task, "reinstate")
    assert "are final" in organiser(task, "terms")


def test_no_slip_of_the_organiser_reveals_the_board(task, organiser):
    past, soon = (f"{timezone.now() + hours * HOUR:%Y-%m-%dT%H:%M}" for hours in (-1, 1))
    assert "That time has passed" in organiser(task, "terms", closes_at=past)
    assert "must close after it opens" in organiser(task, "terms", opens_at=soon, closes_at=soon)
    assert "The terms are saved" in organiser(task, "terms", closes_at=soon)  # with Blind not ticked
    assert "Close it first" in organiser(task, "retire")
    assert "cannot be the current release" in organiser(task, "make-current")
    assert "stays one" in organiser(task, "no-terms")
    assert "cannot be done" in organiser(task, "study")
    assert (task.phase, task.awaits_reveal) == ("open", True)


def test_a_blind_tasks_texts_are_on_no_other_board_that_takes_submissions(cup, organiser, tmp_path):
    task, twin = publishing.add_draft(cup), publishing.add_draft(built_in(tmp_path, name="twin", start=250))
    organiser(task, "terms", is_blind="on")
    publishing.publish(twin, "A test.")
    assert "wait until twin is retired" in organiser(task, "publish", waiver="A test.")
    publishing.retire(twin)
    publishing.publish(task, "A test.")
    with pytest.raises(InputError, match="wait until cup is finished"):
        publishing.reinstate(twin)


def everything_shown(clients, task):
    """Return the text of every address that names the task, one of its runs or nothing, as each client."""
    runs = list(task.runs.all())
    numbers = {n for run in runs for n in (run.pk, run.submission_id)}
    query = f"?release=cup&versions=all&format=json&entry={runs[0].pk}&entry={runs[1].pk}"
    paths = set()
    for address in (each for each in ADDRESSES if not each.startswith(("/admin", "/accounts"))):
        paths |= {re.sub(r"<int:\w+>", str(n), re.sub(r"<(str:)?name>", "cup", address)) for n in numbers}
    pages = [client.get(path + end) for client in clients for path in paths if "<" not in path for end in ("", query)]
    assert max(page.status_code for page in pages) < 500
    return " ".join(page.getvalue().decode(errors="replace") for page in pages)


def test_a_blind_task_shows_nothing_from_hidden_text_until_its_runs_finish_and_then_is_frozen(
    cup, organiser, ada, sandbox, mailoutbox
):
    task, worker, stranger = publishing.add_draft(cup), new_worker(), Client()
    worker.beat()
    organiser(task, "trial")
    worker.drain()
    organiser(task, "terms", is_blind="on")
    organiser(task, "publish", waiver="A test.")
    picked = ada.enter("picked").json()["id"]
    ada.act(picked, "pick")
    worker.drain()
    send_mail()

    assert set(task.runs.values_list("state", flat=True)) == {State.HELD}
    status = ada.get(f"/api/v1/submissions/{picked}").json()
    assert (status["state"], status["standing"], list(status["dev_auroc"])) == ("held", None, ["answers"])
    assert f"{status['dev_auroc']['answers']:.4f}" in ada.get(status["url"]).text
    aurocs = [result.metrics["auroc"] for result in Result.objects.filter(slice="overall")]
    secrets = {GENERATOR} | {f"{auroc['value']:.4f}".rstrip("0") for auroc in aurocs}
    shown = everything_shown([stranger, ada], task) + mailoutbox.pop().body
    assert [secret for secret in secrets if re.search(rf"{re.escape(secret)}0*\b", shown)] == []

    cheat = Entrant("eve").enter("against the rules").json()["entry"]
    worker.drain()
    assert "Disqualified: Two accounts." in organiser(
        task, "decide", run=cheat, decision="hide", reason="Two accounts."
    )
    send_mail()
    mailoutbox.clear()
    ada.enter("just in time", "[len(text) % 97 / 97 for text in texts]")
    assert "Held until the reveal" in organiser(task, "close")
    reconcile()
    assert stranger.get("/releases/cup/board/").url == "/releases/cup/"
    worker.drain()
    reconcile()
    send_mail()

    assert [(mail.to, mail.subject.endswith("picked: Ranked")) for mail in mailoutbox] == [(["ada@example.org"], True)]
    shown = everything_shown([stranger], task)
    assert all(secret in shown for secret in secrets)

    def board(query=""):
        answer = stranger.get(f"/api/v1/leaderboard?release=cup{query}").json()
        assert answer["release"]["task"]["finished"]
        return {entry["name"]: entry["rank"] for entry in answer["entries"]}

    ranks = board()
    assert set(ranks) == {"picked", "Random"}
    assert set(board("&versions=all")) == {"picked", "just in time", "Random"}
    ada.act(picked, "withdraw")
    assert board() == ranks


def test_the_command_line_names_a_task_and_accepts_its_rules(live_server, task, ada, detectboard, tmp_path):
    set_terms(task, rules="No ensembles.")
    detector = write_module(tmp_path, "def score(texts): ...")
    token = Token.issue(ada.user, "shell")
    submit = ["submit", f"{detector}:score", "--release", "cup", "--server", live_server.url, "--token", token]
    assert "accept the rules of cup" in detectboard(*submit).error
    assert "It is your final entry." in detectboard(*submit, "--accept-rules").out

    task.runs.update(state=State.HELD, findings={"dev_auroc": {"answers": 0.75}})
    assert detectboard(*submit, "--wait").error is None
    assert "Dev AUROC on answers: 0.7500" in detectboard.out
