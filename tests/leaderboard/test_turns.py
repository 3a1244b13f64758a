"""Nothing holds a worker for long while a submitter waits, and what gives way still finishes."""

import subprocess
import sys
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from leaderboard.jobs.models import Job
from leaderboard.queue import turns
from leaderboard.queue.leases import MAX_INTERRUPTIONS
from leaderboard.queue.models import Worker
from leaderboard.releases.models import Build
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, State
from leaderboard.workflows import baselines, builds, reconciler, studies
from leaderboard.workflows.runs import leases, lifecycle
from leaderboard.workflows.runs.leases import JobLease
from tests.support.code import NOISE

PLAIN = f"def score(texts): return {NOISE}"
LONG_AGO = timezone.now() - timedelta(days=3)


@pytest.fixture
def short_turns(monkeypatch):
    monkeypatch.setattr(turns, "LOOK_SECONDS", 0.1)
    monkeypatch.setattr(JobLease, "turn_seconds", 1)
    monkeypatch.setattr(studies.StudyLease, "turn_seconds", 0.2)


@pytest.fixture
def another_submits(other):
    def submit():
        upload = SimpleUploadedFile("d.py", f"{PLAIN} # {Run.objects.count()}".encode())
        other.post("/submit/code/", {"upload": upload, "entry": "d:score"})
        return Run.objects.latest("pk")

    return submit


def test_a_detector_that_sleeps_in_small_calls_gives_way_and_goes_on_where_it_was(
    submit_code, another_submits, worker, short_turns, monkeypatch
):
    slow = submit_code(f"import time\ndef score(texts): return time.sleep(0.25 * (len(texts) == 1)) or {NOISE}")
    while (lease := leases.claim(worker.record)).work.stage != "verify":
        worker.runs.attempt(lease)
    quick, is_wanted = another_submits(), worker.is_wanted
    with monkeypatch.context() as patch:  # on a busy machine, starting the process could take the whole turn
        patch.setattr(worker, "is_wanted", lambda run: bool(lease.work.finished_calls) and is_wanted(run))
        worker.runs.attempt(lease)
    assert 0 < len(Job.objects.get(stage="verify").finished_calls) < 20
    lease = leases.claim(worker.record)
    assert lease.work.run == quick
    worker.runs.attempt(lease)
    worker.drain()
    assert set(Run.objects.values_list("state", flat=True)) == {State.RANKED}
    assert slow.results.get(slice="overall").metrics == quick.results.get(slice="overall").metrics
    assert not Job.objects.exclude(finished_calls={}).exists()


def test_a_detector_that_cannot_finish_a_call_in_one_turn_is_left_to_at_last(
    submit_code, another_submits, worker, short_turns
):
    slow = submit_code(f"import time\ntime.sleep(1.6)\n{PLAIN}")
    another_submits()
    for turn in range(MAX_INTERRUPTIONS + 1):
        assert slow.jobs.get().interruptions == turn
        lease = JobLease.take_first(Job.waiting().filter(run=slow), worker.name)
        lifecycle.job_began(lease.work)
        worker.runs.attempt(lease)
    check = slow.jobs.get(stage="check")
    assert check.done or check.finished_calls


def test_the_baselines_together_take_turns_with_users(release, another_submits, worker):
    baselines.enter_first(release)
    quick = another_submits()
    leases.claim(worker.record).give_way()
    assert leases.claim(worker.record).work.run == quick


def test_a_study_gives_way_at_once_and_loses_no_step(release, another_submits, worker, short_turns):
    Study.request(release, ["tfidf"])
    lease, steps = worker.studies.claim(), Study.objects.get().steps_left
    another_submits()
    worker.studies.attempt(lease)
    assert (Study.waiting().get().steps_left, Study.objects.get().retries) == (steps, 0)


def test_a_backlog_does_not_fail_while_its_worker_is_between_jobs(submit_code, worker, user):
    run, build = submit_code(PLAIN), builds.request_build(user, "starter", [])
    worker.is_working = True
    worker.beat()
    for expected in ((State.QUEUED, False), (State.FAILED, True)):
        Run.objects.update(deadline=LONG_AGO), Build.objects.update(not_before=LONG_AGO)
        reconciler.reconcile()
        run.refresh_from_db(), build.refresh_from_db()
        assert (run.state, build.done) == expected
        Worker.objects.update(worked_at=LONG_AGO)


def test_a_build_that_hangs_is_stopped(admin_user, worker, monkeypatch):
    def hang(command, output, **options):
        code = "import time; print('Reading', flush=True); time.sleep(600)"
        return subprocess.Popen([sys.executable, "-c", code], stdout=output, start_new_session=True)

    monkeypatch.setattr(builds, "start", hang)
    monkeypatch.setattr(builds, "MAX_SILENCE", timedelta(seconds=2))
    builds.request_build(admin_user, "starter", [])
    worker.drain()
    assert ("printed nothing" in Build.objects.get().error, Build.objects.get().log) == (True, "Reading\n")
