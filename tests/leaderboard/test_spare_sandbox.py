"""An idle worker keeps a sandbox waiting with torch imported. It serves one detector, and changes no score."""

import errno
from pathlib import Path

import psutil
import pytest

from evaluator.packages.spec import Spec
from evaluator.packages.weights import pin_weights
from evaluator.sandbox import spare
from evaluator.sandbox.process import kill_group
from leaderboard.queue.scorers import Scorers
from leaderboard.submissions.models import Run, State

TEXTS = ["The people of the nation.", "We shall serve the government, and it the people."]


@pytest.fixture
def scorers(sandbox, settings, tmp_path):
    settings.SPARE_SANDBOX = True
    (scorers := Scorers(tmp_path / "spares", has_sandbox=True)).prepare_spare()
    yield scorers
    scorers.close()


def start(scorers, spec, scratch):
    return scorers.start(spec, scratch, [], lambda: None)


def refuse_hard_links(monkeypatch):
    def hardlink_to(link, target):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(Path, "hardlink_to", hardlink_to)


def scores_of(scorer):
    scorer.load()
    return scorer.score(TEXTS).values.tolist()


@pytest.mark.slow
def test_a_spare_serves_once_and_changes_no_score(scorers, trained_model, tmp_path, monkeypatch):
    spec, scores = pin_weights(trained_model), []
    modes = {file: file.stat().st_mode for file in trained_model.iterdir()}
    for is_on_one_file_system in (True, False):
        if not is_on_one_file_system:
            refuse_hard_links(monkeypatch)
        scorers.prepare_spare()
        waiting = scorers._spare._process
        with start(scorers, spec, tmp_path) as scorer:
            assert scorer.process is waiting
            scores.append(scores_of(scorer))
        assert not any(scorers.spares_folder.iterdir())
    with start(scorers, spec, tmp_path) as scorer:
        assert scorer.process is not waiting
        assert scores == [scores_of(scorer)] * 2
    assert {file: file.stat().st_mode for file in trained_model.iterdir()} == modes


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["killed", "too much to copy"])
def test_a_spare_that_cannot_serve_is_replaced(trouble, scorers, trained_model, tmp_path, monkeypatch):
    waiting = scorers._spare._process
    if trouble == "killed":
        for process in psutil.Process(waiting._process.pid).children(recursive=True)[-1:]:
            process.kill()
    else:
        refuse_hard_links(monkeypatch)
        monkeypatch.setattr(spare, "MAX_COPIED_BYTES", 1000)
    with start(scorers, pin_weights(trained_model), tmp_path) as scorer:
        assert (scorer.process is waiting, len(scores_of(scorer))) == (False, 2)


def test_submitted_code_never_gets_the_spare(scorers, tmp_path):
    (code := tmp_path / "mine.py").write_text("import sys\ndef score(texts): return ['detectors' in sys.modules]")
    with start(scorers, Spec("code", entry="mine:score", path=code), tmp_path) as scorer:
        scorer.load()
        assert (scorer.score(TEXTS[:1]).values.tolist(), scorers._spare is None) == ([0], False)


@pytest.mark.slow
def test_a_worker_uses_its_spare_and_makes_another_when_idle(client, user, worker, hub, trained_model, settings):
    settings.SPARE_SANDBOX = True
    worker.drain()
    first = worker.scorers._spare
    hub.push("lab/model", trained_model)
    client.post("/submit/", {"model": "lab/model"})
    worker.drain()
    second = worker.scorers._spare
    assert (Run.objects.get().state, first.folder.exists(), second.folder.exists()) == (State.RANKED, False, True)
    worker.sign_off()
    assert (second.folder.exists(), psutil.pid_exists(second._process._process.pid)) == (False, False)


def test_a_dead_spare_is_replaced_the_next_time_that_the_worker_rests(scorers):
    dead = scorers._spare
    kill_group(dead._process._process)
    scorers.prepare_spare()
    assert (dead.folder.exists(), scorers._spare.is_alive) == (False, True)
