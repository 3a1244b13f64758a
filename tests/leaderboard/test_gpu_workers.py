"""A worker claims a GPU only while it works, and a GPU's fault is never the submitter's."""

import pytest

from detectboard.hosting import gpus, serve
from evaluator.errors import InputError, Reason
from evaluator.sandbox import devices, gpucheck
from leaderboard.jobs.status import status_of
from leaderboard.operations import doctor
from leaderboard.queue import worker as worker_module
from leaderboard.queue.models import Worker
from leaderboard.submissions.models import Run, State
from leaderboard.workflows.runs import leases
from tests.support.code import NOISE
from tests.support.cuda import card
from tests.support.workers import new_worker

pytestmark = pytest.mark.slow

BROKEN = "GPU 0 (NVIDIA L4) cannot be used."


@pytest.fixture
def listed_gpu(install_cards):
    """NVML lists it, but no kernel runs on it."""
    install_cards([card("GPU-aaaa", 0)])


@pytest.fixture
def gpu_worker(listed_gpu, release, sandbox):
    (runner := new_worker()).beat()
    return runner


@pytest.fixture
def verdict(monkeypatch):
    """What the GPU check finds, without running it."""
    found = {"problem": BROKEN}
    for module in (gpucheck, worker_module):
        monkeypatch.setattr(module, "gpu_problem", lambda gpu, sandboxed: found["problem"])
    return found


def test_doctor_runs_kernels_rather_than_trusting_the_list(listed_gpu, db, sandbox):
    (hardware,) = (finding for finding in doctor.examine() if finding.check == "Hardware")
    assert (hardware.level, hardware.message.startswith(BROKEN)) == ("error", True)


def test_a_gpu_that_fails_is_given_to_no_worker(listed_gpu, verdict, caplog):
    assert gpus.proven_gpu("auto") is None
    assert BROKEN in caplog.text
    assert serve._commands(0)["worker"][-2:] == ["--gpu", "none"]
    with pytest.raises(InputError, match="cannot be used"):
        gpus.proven_gpu("0")
    verdict["problem"] = None
    assert gpus.proven_gpu("auto").uuid == serve._commands(0)["worker on GPU 0"][-1] == "GPU-aaaa"


def test_a_model_that_falls_back_on_the_cpu_pauses_the_worker(gpu_worker, client, user, hub, trained_model, verdict):
    hub.push("lab/model", trained_model)
    client.post("/submit/", {"model": "lab/model"})
    gpu_worker.drain()
    gpu_worker.beat()
    run = Run.objects.get()
    assert (run.is_working, run.failure, run.provenance.to_json()) == (True, Reason.GPU_FAILED, {})
    assert Worker.objects.get().paused == "Its GPU has stopped working."
    assert "working GPU" in status_of(run).waiting_for


@pytest.mark.parametrize(("problem", "reason"), [(BROKEN, Reason.GPU_FAILED), (None, Reason.RAISED)])
def test_an_error_is_the_platforms_only_if_the_gpu_then_fails_its_check(
    gpu_worker, submit_code, verdict, problem, reason
):
    run, verdict["problem"] = submit_code("def score(texts): raise RuntimeError('CUDA error')"), problem
    gpu_worker.drain()
    run.refresh_from_db()
    assert (run.failure, run.is_working) == (reason, bool(problem))


def test_a_paused_worker_goes_on_once_its_gpu_works_and_records_where_code_ran(
    gpu_worker, submit_code, verdict, monkeypatch
):
    run = submit_code(f"def score(texts): return {NOISE}")
    gpu_worker.test_gpu()
    verdict["problem"] = None
    gpu_worker.drain()
    assert Run.objects.get().state == State.QUEUED
    monkeypatch.setattr(worker_module, "RETEST_GPU_SECONDS", 0)
    gpu_worker.drain()
    run.refresh_from_db()
    assert (run.state, run.provenance.device) == (State.RANKED, devices.name(on_gpu=False))


def test_a_run_that_needs_only_a_cpu_keeps_to_one_kind_of_cpu(submit_code, worker):
    submit_code(f"def score(texts): return {NOISE}", needs="cpu")
    worker.runs.attempt(leases.claim(worker.record))
    worker.runs.stages.unload()
    assert leases.claim(Worker(name="other", queue="cpu", hardware="another kind of cpu")) is None
    assert leases.claim(worker.record)
