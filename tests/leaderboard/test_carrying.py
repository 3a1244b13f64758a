"""Every live entry has a run on the current release, whatever happens and in whatever order."""

from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models import F
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from evaluator.errors import InputError, Reason
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.spec import Spec
from leaderboard.accounts.models import User
from leaderboard.jobs.models import Stage
from leaderboard.releases import history
from leaderboard.releases.models import Release
from leaderboard.results.roster import roster
from leaderboard.submissions.models import UNFINISHED, PublicCheck, Run, State, Submission
from leaderboard.workflows import managing, moderating, publishing, reconciler, submitting
from leaderboard.workflows.runs import lifecycle
from leaderboard.workflows.runs.transitions import Event
from tests.support.code import NOISE

PICK = st.integers(0, 5)


def pick(items, number):
    return (found := list(items)) and found[number % len(found)]


def rows_of(release):
    """Staff can blank a frozen row's name, but cannot take the row away."""
    return [[(e.id, e.attempts) for e in roster.__wrapped__(release.pk, every, "").values()] for every in (False, True)]


def draft_like(release, name):
    """A release's row alone, which is all that its state needs."""
    manifest = release.manifest.replace(demo=False)
    return Release.objects.create(name=name, digest=name, manifest=manifest, audit=release.audit, hidden_texts=1)


@pytest.fixture
def without_files(monkeypatch):
    monkeypatch.setattr(history, "compare", lambda release: [])
    monkeypatch.setattr(publishing, "enter_first", lambda release: None)


class Board(RuleBasedStateMachine):
    """The workers' part is played by hand. `ranked` and `ended` are what the test itself knows of each entry."""

    @initialize()
    def start(self):
        self.savepoint, self.user = transaction.savepoint(), User.objects.get()
        self.ranked, self.ended, self.frozen = set(), set(), {}

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @rule(name=st.sampled_from("ab"), private=st.booleans())
    def submit(self, name, private):
        new = Submission(owner=self.user, name=name, visibility="private" if private else "public")
        with suppress(InputError):
            submitting.enter(new, Spec("code", entry=f"d:score{Submission.objects.count()}"), [])

    @rule(number=PICK, outcome=st.sampled_from(["rank", "rank", "invert", "platform", "own fault"]))
    def work(self, number, outcome):
        if not (chosen := pick(Run.objects.filter(state__in=[State.QUEUED, State.SCORING]), number)):
            return
        with lifecycle.locked(chosen.pk) as run:
            if outcome == "invert" and run.state == State.QUEUED:
                run.state, run.public_check = State.CHECKING, PublicCheck(score_scale=ScoreScale(), inverted=True)
                run.jobs.update(done=True)
                lifecycle.job_finished(run, Stage.CHECK)
            elif outcome == "rank":
                run.state, run.attempted = State.SCORING, True
                lifecycle.apply(run, Event.RANKED)
                self.ranked.add(run.submission_id)
            elif outcome == "platform":
                lifecycle.apply(run, Event.FAILED, Reason.INTERNAL)
            elif outcome == "own fault":
                lifecycle.apply(run, Event.FAILED, Reason.RAISED)
                self.ended.add(run.submission_id)

    @rule(number=PICK, action=st.sampled_from(managing.ACTIONS))
    def act(self, number, action):
        if run := pick(Run.objects.all(), number):
            was_working = run.submission.runs.filter(state__in=UNFINISHED).exists()
            with suppress(InputError):
                managing.act(self.user, run, action)
            if action == "cancel" and was_working:
                self.ended.add(run.submission_id)

    @rule(number=PICK, action=st.sampled_from(["hide", "clear"]))
    def moderate(self, number, action):
        if run := pick(Run.objects.all(), number):
            moderating.moderate(run, self.user, action, "A reason.")

    @rule()
    def publish(self):
        publishing.publish(draft_like(Release.objects.first(), f"r{Release.objects.count()}"))

    @rule(number=PICK)
    def retire(self, number):
        if release := pick(Release.objects.filter(retired_at=None), number):
            self.frozen[release.pk] = rows_of(release)
            publishing.retire(release)

    @rule(number=PICK)
    def make_current(self, number):
        release = pick(Release.objects.all(), number)
        self.frozen.pop(release.pk, None)
        (publishing.reinstate if release.retired_at else publishing.publish)(release)

    @rule()
    def let_a_week_pass(self):
        Run.objects.update(finished_at=F("finished_at") - timedelta(days=8))
        reconciler.reconcile(deadlines=False)
        self.every_live_entry_has_a_run(may_be_pausing=False)

    @invariant()
    def every_live_entry_has_a_run(self, may_be_pausing=True):
        if (release := Release.current()) is None:
            return
        for entry in Submission.objects.exclude(visibility="withdrawn").filter(hidden_because=""):
            if entry.pk in self.ranked or entry.pk not in self.ended:
                reasons = {run.reason for run in release.runs.filter(submission=entry)} - {"RELEASE_RETIRED"}
                assert reasons if may_be_pausing else reasons - {"INTERNAL"}

    @invariant()
    def a_retired_board_is_frozen(self):
        for release in Release.objects.exclude(retired_at=None):
            assert rows_of(release) == self.frozen[release.pk]
            assert not release.runs.filter(state__in=UNFINISHED).exists()


@pytest.mark.slow
def test_every_live_entry_always_has_a_run_on_the_current_release(release, user, without_files, request):
    request.getfixturevalue("settings").SUBMISSIONS_PER_DAY = 1000
    run_state_machine_as_test(Board, settings=settings(max_examples=40, stateful_step_count=30))


@pytest.mark.parametrize("change", ["publish", "retire"])
def test_an_upload_that_spans_a_change_of_release_lands_on_the_current_one(
    release, submit_code, without_files, monkeypatch, change
):
    second = draft_like(release, "second")
    if change == "retire":
        publishing.publish(second)
        publishing.publish(release)
    act = {"publish": lambda: publishing.publish(second), "retire": lambda: publishing.retire(release)}[change]
    monkeypatch.setattr(submitting, "check_sandbox", lambda: Release.current() == second or act())
    assert submit_code(f"def score(texts): return {NOISE}").release == second


def test_one_confirmation_serves_both_runs_of_an_entry_that_a_publish_overtook(release, user, without_files):
    first = submitting.enter(Submission(owner=user, name="Inverted"), Spec("code", entry="d:score"), []).run
    publishing.publish(draft_like(release, "second"))
    Run.objects.update(state=State.CONFIRM, public_check=PublicCheck(score_scale=ScoreScale()))
    managing.act(user, first, "confirm")
    assert list(Run.objects.values_list("state", "repeat")) == [(State.SCORING, False)] * 2
