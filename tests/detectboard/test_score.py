import json
import signal
import subprocess
import sys
import time

import psutil
import pyarrow.parquet as pq
import pytest

from evaluator.local.journal import Journal, identity_of
from evaluator.packages.spec import Spec
from evaluator.packages.weights import pin_weights
from tests.support.code import WORD_LENGTH, write_module
from tests.support.files import filler, word_length, write

TEXTS = [filler(number, number % 2) for number in range(400)]
# It logs each text that it has scored, and stops where a file beside it says.
LOGGING = f"""
    import os, time
    from pathlib import Path

    def score(texts):
        log = Path(__file__).with_name("log")
        if log.exists() and len(log.read_text().splitlines()) > 250 and log.with_name("stop").exists():
            log.with_name("stopped").touch()
            os._exit(1) if log.with_name("stop").read_text() == "crash" else time.sleep(60)
        with log.open("a") as file:
            file.writelines(text + "\\n" for text in texts)
        return {WORD_LENGTH}
"""


@pytest.fixture
def detector(tmp_path):
    return f"{write_module(tmp_path, LOGGING)}:score"


@pytest.fixture
def command(detector, tmp_path):
    data = write(tmp_path / "data.csv", [{"id": 900 - number, "text": text} for number, text in enumerate(TEXTS)])
    return ["score", detector, "--data", data, "--out", tmp_path / "out.json"]


EXPECTED = [{"id": 900 - number, "score": score} for number, score in enumerate(word_length(TEXTS))]


def test_each_format_keeps_ids_and_order(detectboard, command, tmp_path):
    for suffix in ("json", "jsonl", "parquet", "csv"):
        assert detectboard(*command[:-1], tmp_path / f"out.{suffix}").error is None
    assert json.loads((tmp_path / "out.json").read_text()) == EXPECTED
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == EXPECTED
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == EXPECTED
    assert (tmp_path / "out.csv").read_text().splitlines()[:2] == ["id,score", f"900,{EXPECTED[0]['score']}"]
    assert not list(tmp_path.glob("*.partial*"))


def test_odd_ids_stay_text_and_join_again(detectboard, detector, tmp_path):
    ids = ["007", "=SUM(A1)", "-x", "7"]
    data = write(tmp_path / "data.csv", [{"id": name, "text": TEXTS[n], "label": n % 2} for n, name in enumerate(ids)])
    detectboard("score", detector, "--data", data, "--out", tmp_path / "out.csv")
    written = [line.partition(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert written == ["id", "007", "'=SUM(A1)", "'-x", "7"]
    assert detectboard.json("metrics", tmp_path / "out.csv", "--data", data)["texts"] == 4


@pytest.mark.parametrize("how", ["crash", signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_scores_only_what_is_left(detectboard, command, tmp_path, how):
    (tmp_path / "stop").write_text(str(how))
    if how == "crash":
        assert "process died" in detectboard(*command).error
    else:
        with subprocess.Popen([sys.executable, "-m", "detectboard", *command], stderr=subprocess.DEVNULL) as process:
            while not (tmp_path / "stopped").exists() and process.poll() is None:
                time.sleep(0.02)
            children = psutil.Process(process.pid).children()
            process.send_signal(how)
        for child in filter(psutil.Process.is_running, children):
            child.kill()
    assert not (tmp_path / "out.json").exists()
    before = set((tmp_path / "log").read_text().splitlines())
    for name in ("stop", "log"):
        (tmp_path / name).unlink()
    assert detectboard.json(*command)["scored"] == 400 - len(before) > 0
    assert sorted((tmp_path / "log").read_text().splitlines()) == sorted(set(TEXTS) - before)
    assert json.loads((tmp_path / "out.json").read_text()) == EXPECTED


def test_a_changed_detector_starts_again(detectboard, command, tmp_path):
    (tmp_path / "stop").write_text("crash")
    assert "Run the same command again" in detectboard(*command).err
    write_module(tmp_path, "def score(texts): return [0.25] * len(texts)")
    assert detectboard.json(*command)["scored"] == 400
    assert {row["score"] for row in json.loads((tmp_path / "out.json").read_text())} == {0.25}


@pytest.mark.parametrize("name", ["config.json", "tokenizer_config.json"])
def test_code_is_another_detector_when_a_models_settings_beside_it_change(name, tmp_path):
    spec = Spec("code", entry="detector:score", path=write_module(tmp_path, WORD_LENGTH))
    before = identity_of(spec, may_reduce=True)
    (tmp_path / name).write_text("{}")
    assert identity_of(spec, may_reduce=True) != before


def test_a_retrained_folder_is_another_detector_but_one_that_holds_results_is_not(detectboard, data_file, tmp_path):
    detectboard.json("train", "majority", "--data", data_file, "--out", folder := tmp_path / "mine")
    before = identity_of(spec := pin_weights(folder), may_reduce=True)
    (folder / "scores.json").write_text("[]")
    assert identity_of(spec, may_reduce=True) == before
    (folder / "data.json").write_text((folder / "data.json").read_text() + " ")
    assert identity_of(spec, may_reduce=True) != before


@pytest.mark.parametrize(
    ("declarations", "scores", "written"),
    [
        (["--scale", "logit"], [0.0, 0.0], [0.5, 0.5]),
        (["--scale", "logit"], [40.0, 50.0], [40.0, 50.0]),
        (["--scale", "raw", "--lower-is-machine"], [3.0, 4.0], [-3.0, -4.0]),
        (["--lower-is-machine"], [0.25, 1.0], [0.75, 0.0]),
    ],
)
def test_written_scores_rise_for_machine_text_and_never_tie(detectboard, tmp_path, declarations, scores, written):
    module = write_module(tmp_path, f"def score(texts): return [{scores}[int(text)] for text in texts]")
    data = write(tmp_path / "data.json", ["0", "1"])
    detectboard("score", f"{module}:score", "--data", data, "--out", tmp_path / "out.json", *declarations)
    assert [row["score"] for row in json.loads((tmp_path / "out.json").read_text())] == written


def test_a_classifiers_scores_give_the_figures_of_evaluate(detectboard, trained_model, data_file, tmp_path):
    detectboard("score", trained_model, "--data", data_file, "--out", tmp_path / "out.csv", "--precision", "fp32")
    ours = detectboard.json("metrics", tmp_path / "out.csv", "--data", data_file)["metrics"]
    theirs = detectboard.json("evaluate", trained_model, "--data", data_file, "--precision", "fp32")["metrics"]
    assert [ours[key]["value"] for key in ours] == pytest.approx([theirs[key]["value"] for key in ours], abs=1e-3)


def test_nothing_is_scored_or_lost_when_it_cannot_end_well(detectboard, command, tmp_path):
    data = tmp_path / "data.csv"
    assert "would overwrite" in detectboard(*command[:-1], data).error
    assert "must end in one of" in detectboard(*command[:-1], tmp_path / "out.txt").error
    other_run = Journal(tmp_path / "out.json.partial", "other")
    assert "another run is using it" in detectboard(*command).error
    other_run.close(remove=True)
    data.write_text(data.read_text() + "1,one,cell too many\n")
    assert "line 402" in detectboard(*command).error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "detector.py"]


def test_scores_that_depend_on_the_batch_are_refused_every_time(detectboard, command, tmp_path):
    write_module(tmp_path, "def score(texts): return [row / len(texts) for row in range(len(texts))]")
    for _ in range(2):
        assert "other scores when they were scored again" in detectboard(*command).error
