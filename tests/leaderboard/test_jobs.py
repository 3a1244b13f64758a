import time
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from evaluator.errors import Reason
from evaluator.sandbox import devices
from leaderboard.jobs.models import Job
from leaderboard.jobs.status import status_of
from leaderboard.queue import base_worker, waking
from leaderboard.queue.leases import LeaseLostError
from leaderboard.queue.models import Worker
from leaderboard.queue.retries import AFTER_LOST_WORKER
from leaderboard.submissions.models import Run, State
from leaderboard.workflows import reconciler
from leaderboard.workflows.runs import leases
from tests.support.code import NOISE, WORD_LENGTH
from tests.support.workers import new_worker

PLAIN = f"def score(texts): return {WORD_LENGTH}"
PAST = timezone.now() - timedelta(hours=1)
SLEEP = time.sleep


def state(run):
    run.refresh_from_db()
    return run.state


def claim(name="other"):
    return leases.claim(Worker(name=name, hardware=devices.hardware_class()))


def do_jobs(worker, count):
    for _ in range(count):
        worker.runs.attempt(claim(worker.name))


def test_a_run_gives_the_figures_that_evaluate_gives(submit_code, worker, starter, detectboard, tmp_path):
    run = submit_code(PLAIN, scale="raw")
    worker.drain()
    (tmp_path / "plain.py").write_text(PLAIN)
    local = detectboard.json("evaluate", tmp_path / "plain.py:score", "--scale", "raw", "--release", starter.folder)
    assert state(run) == State.RANKED
    for suite, summary in {"overall": local["metrics"], **local["suites"], **local["slices"]}.items():
        rounded = {name: {key: round(value, 4) for key, value in figure.items()} for name, figure in summary.items()}
        assert run.results.get(slice=suite).metrics == rounded


def test_the_detector_is_loaded_once_and_sees_each_hidden_text_once(submit_code, worker, starter):
    run = submit_code(f"print('loaded')\ndef score(texts): return print(len(texts)) or {NOISE}")
    worker.drain()
    run.refresh_from_db()
    assert run.jobs.filter(stage="shard").count() > 2
    assert (run.log + run.staff_log).count("loaded") == 1
    assert sum(map(int, run.staff_log.split())) == len(set(starter.split("test", "reserve").texts))


@pytest.mark.parametrize("repeat", [False, True])
def test_a_detector_keeps_its_files_for_as_long_as_it_is_loaded(submit_code, worker, repeat):
    run = submit_code(f"def score(texts): return open(__file__).read() and {NOISE}")
    Run.objects.update(repeat=repeat)
    worker.drain()
    assert (state(run), worker.folder.exists()) == (State.RANKED, False)


def test_two_workers_share_a_run_and_get_the_same_result(submit_code, worker):
    alone = submit_code(PLAIN)
    worker.drain()
    shared, second = submit_code(PLAIN), new_worker()
    do_jobs(worker, 2)
    second.runs.stages.folder = second.runs.stages.folder.with_name("second")
    do_jobs(second, 1)
    second.runs.stages.unload()
    worker.drain()
    assert shared.results.get(slice="overall").metrics == alone.results.get(slice="overall").metrics


@pytest.mark.parametrize("waiting", [1, 2])
def test_of_two_workers_that_see_one_job_waiting_one_gets_it_and_the_other_looks_again(submit_code, waiting):
    for _ in range(waiting):
        submit_code(PLAIN)
    rival = []

    def let_the_rival_in_first(execute, sql, *rest):
        if sql.startswith('UPDATE "jobs_job"') and not rival:  # the job has been chosen, and is about to be leased
            rival.append(None)
            rival[0] = claim("rival")
        return execute(sql, *rest)

    with connection.execute_wrapper(let_the_rival_in_first):
        own = claim("own")
    holders = list(Job.objects.order_by("pk").values_list("worker", flat=True))
    assert holders == ["rival", "own"][:waiting]
    assert rival[0].held().exists()
    assert (own is not None) == (waiting == 2)


def test_a_stale_attempt_can_write_nothing(submit_code, worker):
    run = submit_code(PLAIN)
    do_jobs(worker, 1)
    stale = claim()
    Job.leased().update(leased_until=PAST)
    reconciler.reconcile()
    fresh = claim()
    assert fresh.work.pk == stale.work.pk
    with pytest.raises(LeaseLostError), stale.finishing(scores=b"stale"):
        pass
    stale.fail(Reason.RAISED)
    stale.renew()
    assert stale.lost.is_set()
    worker.runs.attempt(fresh)
    worker.drain()
    assert state(run) == State.RANKED


def test_a_live_lease_is_left_alone(submit_code):
    submit_code(PLAIN)
    lease = claim()
    Job.leased().update(leased_until=PAST)
    lease.renew()
    reconciler.reconcile()
    assert Job.leased().get().token == lease.work.token


def test_attempts_are_capped(submit_code):
    run = submit_code(PLAIN)
    for _ in range(AFTER_LOST_WORKER.max_attempts):
        assert claim()
        Job.leased().update(leased_until=PAST)
        reconciler.reconcile()
    assert (state(run), run.failure, claim()) == (State.FAILED, Reason.WORKER_LOST, None)


def test_an_unexplained_death_is_retried_twice_then_blamed_on_the_submitter(submit_code, worker):
    run = submit_code("import os; os._exit(3)")
    do_jobs(worker, 2)
    assert state(run) == State.CHECKING
    do_jobs(worker, 1)
    assert (state(run), run.failure, run.failure.platform) == (State.FAILED, Reason.CRASHED, False)


@pytest.mark.slow
def test_a_platform_failure_waits_and_is_tried_again(client, user, worker, hub, trained_model, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the Hub client's own retries
    hub.push("lab/model", trained_model)
    client.post("/submit/", {"model": "lab/model"})
    hub.repos["lab/model"].status = 503
    worker.drain()
    run = Run.objects.get()
    assert "Hub could not be reached. It will be tried again." in status_of(run).waiting_for
    monkeypatch.setattr("time.sleep", SLEEP)
    hub.repos["lab/model"].status = 200
    Job.objects.update(not_before=PAST)
    worker.drain()
    assert (state(run), run.reason) == (State.RANKED, "")
    assert all((run.provenance.precision, run.provenance.device, run.provenance.versions, run.findings.truncated_share))


def test_a_lost_message_is_sent_again_but_only_to_an_idle_worker(submit_code, worker, monkeypatch):
    sent = []
    monkeypatch.setattr(waking, "send_wake_up", lambda queue: sent.append(1))
    submit_code(PLAIN), submit_code(PLAIN)
    reconciler.reconcile()
    claim(worker.name)
    reconciler.reconcile()
    assert sent == [1]


@pytest.mark.parametrize(
    ("waiting", "reason"), [(State.QUEUED, Reason.NO_WORKER), (State.CONFIRM, Reason.NOT_CONFIRMED)]
)
def test_every_wait_has_a_deadline(submit_code, waiting, reason):
    run = submit_code(PLAIN)
    Run.objects.update(state=waiting, deadline=PAST)
    reconciler.reconcile()
    assert (state(run), run.failure) == (State.FAILED, reason)


def test_a_run_that_is_waiting_its_turn_is_given_more_time(submit_code, worker):
    _, second = submit_code(PLAIN), submit_code(PLAIN)
    claim(worker.name)
    Run.objects.update(deadline=PAST)
    reconciler.reconcile()
    assert (state(second), second.deadline > timezone.now()) == (State.QUEUED, True)


def test_cancelling_stops_the_worker(submit_code, worker, client):
    run = submit_code(PLAIN)
    do_jobs(worker, 1)
    lease = claim()
    client.post(f"/submissions/{run.submission_id}/cancel/")
    worker.runs.attempt(lease)
    assert (state(run), claim(), run.results.count()) == (State.CANCELLED, None, 0)


def test_status_gives_the_position_then_progress_and_time_left(submit_code, worker, release, starter):
    first, second, third = (submit_code(PLAIN) for _ in range(3))
    assert [status_of(run).position for run in (first, second, third)] == [1, 2, 3]
    do_jobs(worker, 1)
    claim().report(share_done=0.5, seconds=10)
    worker.runs.stages.unload()
    status, whole = status_of(first), release.hidden_texts + release.reserve_texts + len(starter.examples("dev")[0])
    done = Job.leased().get().stop / 2
    assert (status.position, status.percent) == (None, int(100 * done / whole))
    assert status.seconds_left == pytest.approx(10 * (whole - done) / done)
    assert status_of(second).position == 1
    Worker.objects.update(seen_at=PAST)
    assert "No suitable worker" in status_of(second).waiting_for


def test_without_a_sandbox_safetensors_run_and_code_does_not(submit_code, client, hub, trained_model, monkeypatch):
    waiting = submit_code(PLAIN)
    monkeypatch.setattr(base_worker, "sandbox_problem", lambda: "bubblewrap is not installed.")
    (runner := new_worker()).beat()
    hub.push("lab/model", trained_model)
    client.post("/submit/", {"model": "lab/model"})
    runner.drain()
    model = Run.objects.latest("pk")
    assert (model.state, model.provenance.sandbox, state(waiting)) == (State.RANKED, False, State.QUEUED)
    assert "needs one with a working sandbox" in status_of(waiting).waiting_for
    assert "bubblewrap is not installed" in client.post("/submit/code/", {"entry": "a:b"}).text
