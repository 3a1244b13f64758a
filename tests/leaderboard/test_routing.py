"""Which worker gets which job, and whose turn it is."""

import errno
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.utils import timezone

from evaluator.errors import Reason
from leaderboard.jobs.models import Job
from leaderboard.jobs.status import status_of
from leaderboard.queue import broker
from leaderboard.queue.models import Worker
from leaderboard.submissions.models import Run, State
from leaderboard.workflows import reconciler
from leaderboard.workflows.runs import leases, stages
from tests.support.code import NOISE

PLAIN = f"def score(texts): return {NOISE}"


def alive(queue, hardware="", **fields):
    return Worker.objects.create(
        name=f"{queue}{hardware}", queue=queue, hardware=hardware or queue, seen_at=timezone.now(), **fields
    )


def taken_by(worker):
    found = []
    while lease := leases.claim(worker):
        found.append(lease.work.run.submission.needs)
    Job.objects.update(token=None)
    return sorted(found)


def test_runs_go_to_the_queue_that_suits_them_while_it_has_a_worker(submit_code):
    gpu = alive("gpu")
    for needs in ("cpu", "any", "gpu"):
        submit_code(PLAIN, needs=needs)
    assert taken_by(gpu) == ["any", "cpu", "gpu"]
    cpu = alive("cpu")
    assert (taken_by(gpu), taken_by(cpu)) == (["any", "gpu"], ["cpu"])
    Worker.objects.filter(queue="gpu").update(sandbox_problem="None here.")
    assert taken_by(cpu) == ["any", "cpu"]
    gpu.delete()
    assert "needs one with a GPU" in status_of(Run.objects.get(submission__needs="gpu")).waiting_for


def test_shards_stay_on_one_class_of_hardware_or_the_run_starts_over(submit_code, worker):
    run = submit_code(PLAIN)
    worker.runs.attempt(leases.claim(worker.record))
    assert leases.claim(alive("cpu", "another class")) is None
    Run.objects.update(hardware="gone", deadline=F("deadline") - timedelta(minutes=11))
    assert "start again on another" in status_of(Run.objects.get()).waiting_for
    reconciler.reconcile()
    worker.drain()
    run.refresh_from_db()
    assert (run.state, run.hardware) == (State.RANKED, worker.record.hardware)


def test_users_take_turns(submit_code, other, worker):
    for _ in range(3):
        submit_code(PLAIN)
    other.post("/submit/code/", {"upload": SimpleUploadedFile("d.py", PLAIN.encode()), "entry": "d:score"})
    assert status_of(Run.objects.latest("pk")).position == 2
    worker.drain()
    owners = Run.objects.order_by("finished_at").values_list("submission__owner__username", flat=True)
    assert list(owners) == ["submitter", "other", "submitter", "submitter"]


def test_a_process_that_has_seen_hidden_text_gets_no_dev_text(submit_code, worker):
    run = submit_code(f"print('loaded')\ndef score(texts): return {NOISE}")
    worker.runs.attempt(leases.claim(worker.record))
    late = leases.claim(worker.record)
    worker.runs.attempt(leases.claim(worker.record))
    process = worker.runs.stages.loaded
    worker.runs.attempt(late)
    assert (late.work.stage, run.jobs.get(pk=late.work.pk).done) == ("dev", True)
    assert worker.runs.stages.loaded is not process
    worker.runs.stages.unload()


@pytest.mark.parametrize("cause", ["little room", "no room"])
def test_a_full_disk_pauses_the_worker_or_is_sat_out(submit_code, worker, settings, monkeypatch, cause):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = submit_code(PLAIN)
    if cause == "little room":
        settings.MIN_FREE_BYTES = 1e18
        worker.beat()
    else:
        monkeypatch.setattr(stages, "fetch_spec", full)
    for _ in range(10):
        Job.objects.update(not_before=timezone.now() - timedelta(seconds=5))
        worker.drain()
    run.refresh_from_db()
    assert (run.is_working, run.failure) == (True, Reason.DISK_FULL if cause == "no room" else None)
    assert "disk" in status_of(run).waiting_for


def test_a_wake_up_still_arrives_if_kombu_stops_calling_our_own_writer(monkeypatch, settings):
    if settings.BROKER_URL:
        pytest.skip("Only the filesystem transport has one.")
    monkeypatch.delattr(broker.WholeMessages, "_put")
    assert broker.send_wake_up("plain")
    with broker.app.connection_for_read() as connection:
        assert (
            connection.SimpleQueue(broker.app.amqp.queues["plain"]).get(timeout=5).headers["task"] == broker.WORK_TASK
        )
