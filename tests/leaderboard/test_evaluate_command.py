import csv
import subprocess
import sys

import numpy as np
import pytest
import transformers
from sklearn.metrics import roc_auc_score

from evaluator import fixtures
from evaluator.local import run
from tests.support.code import NOISE, WORD_LENGTH, write_module, write_wheel, write_zip
from tests.support.models import save_model, variant
from tests.support.releases import write_lines

pytestmark = pytest.mark.slow

OPENAI = "openai-community/roberta-base-openai-detector"


def auroc(result):
    return result["metrics"]["auroc"]["value"]


def read_scores(path):
    return np.loadtxt(path, delimiter=",", skiprows=1).T


@pytest.fixture
def function(tmp_path):
    def entry(body, prelude=""):
        return f"{write_module(tmp_path, f'{prelude}{chr(10)}def score(texts): return {body}')}:score"

    return entry


def test_scores_come_in_input_order_and_give_the_same_metrics_again(
    detectboard, function, data_file, examples, tmp_path
):
    result = detectboard.json("evaluate", function(WORD_LENGTH), "--data", data_file, "--scores", tmp_path / "out.csv")
    labels, scores = read_scores(tmp_path / "out.csv")
    assert (labels.tolist(), scores.tolist()) == (examples[1].tolist(), eval(WORD_LENGTH, {"texts": examples[0]}))
    assert auroc(result) == pytest.approx(roc_auc_score(labels, scores))
    assert detectboard.json("metrics", tmp_path / "out.csv")["metrics"] == result["metrics"]


def test_each_distinct_text_is_scored_once(detectboard, examples, tmp_path):
    with (tmp_path / "twice.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *list(zip(*examples, strict=True)) * 2])
    module = write_module(tmp_path, f"print('loaded')\ndef score(texts): return print(len(texts)) or {NOISE}")
    result = detectboard.json("evaluate", f"{module}:score", "--data", tmp_path / "twice.csv")
    # It is loaded a second time for the tests of integrity.
    assert sum(map(int, detectboard.err.partition("loaded")[2].partition("loaded")[0].split())) == len(examples[0])
    assert result["texts"] == 2 * len(examples[0])


@pytest.mark.parametrize(
    ("body", "prelude", "message", "logged"),
    [
        (NOISE, "import absent_package", "could not be imported", "No module named 'absent_package'"),
        (NOISE, "def broken(:", "could not be imported", "SyntaxError"),
        ("1 / 0", "", "raised an exception", "ZeroDivisionError"),
        ("[0.5]", "", "It returned 1 for 64 texts", ""),
        ("[float('nan')] * len(texts)", "", "NaN or infinite", ""),
        ("[float('inf')] * len(texts)", "", "NaN or infinite", ""),
        ("[len(text) for text in texts]", "", r"outside [0, 1]", ""),
        ("[0.5] * len(texts)", "", "the same score", ""),
        ("['0.5'] * len(texts)", "", "did not return a list of numbers", "TypeError"),
        ("[[0.4, 0.6]] * len(texts)", "", "did not return a list of numbers", "TypeError"),
        ("None", "", "did not return a list of numbers", "TypeError"),
    ],
)
def test_the_public_check_names_each_fault(detectboard, function, data_file, body, prelude, message, logged):
    detectboard("evaluate", function(body, prelude), "--data", data_file, "--json")
    assert message in detectboard.error
    assert logged in detectboard.err
    assert detectboard.out == ""


def test_a_missing_callable_is_named(detectboard, function, data_file):
    assert "entry point was not found" in detectboard("evaluate", function(NOISE) + "s", "--data", data_file).error


def test_an_inverted_detector_is_warned_of_and_not_flipped(detectboard, function, data_file, examples):
    inverted = function(
        "[0.9 - 0.8 * LABELS[text] for text in texts]",
        f"LABELS = {dict(zip(examples[0], examples[1].tolist(), strict=True))!r}",
    )
    assert auroc(detectboard.json("evaluate", inverted, "--data", data_file)) == 0
    assert "inverted" in detectboard.err
    result = detectboard.json("evaluate", inverted, "--data", data_file, "--lower-is-machine")
    assert (auroc(result), result["metrics"]["brier"]["value"]) == (1, pytest.approx(0.01))
    # It raises on any text but its own, which costs it a test and not its figures.
    assert ("polarity" in detectboard.err, result["integrity"]["recognition"]["passed"]) == (False, False)


def test_raw_scores_get_a_brier_only_from_a_releases_dev_split(detectboard, function, data_file, starter):
    raw = function("__import__('numpy').array([len(t) / len(t.split()) for t in texts])"), "--scale", "raw"
    assert detectboard.json("evaluate", *raw, "--data", data_file)["metrics"]["brier"] is None
    result = detectboard.json("evaluate", *raw, "--release", starter.folder)
    assert 0 < result["metrics"]["brier"]["value"] < 0.27
    assert (result["split"], list(result["suites"])) == ("test", starter.ranked_suites)


@pytest.mark.parametrize("where", [[], ["--sandbox"]])
@pytest.mark.parametrize("init", [{}, {"detectors/__init__.py": ""}])
def test_a_package_may_be_called_detectors(detectboard, data_file, tmp_path, sandbox, where, init):
    files = init | {
        "detectors/tfidf.py": "from detectors.labels import score",
        "detectors/labels.py": f"def score(texts): return {NOISE}",
    }
    archive = write_zip(tmp_path / "code.zip", files)
    assert (
        0.3 < auroc(detectboard.json("evaluate", f"{archive}:detectors.tfidf:score", "--data", data_file, *where)) < 0.7
    )


def test_a_wheel_runs_with_its_requirements(detectboard, data_file, tmp_path, sandbox, package_index):
    write_wheel(package_index, "helper", {"helper.py": f"def noise(texts): return {NOISE}"})
    wheel = write_wheel(tmp_path, "mine", {"mine/__init__.py": "from helper import noise"}, ["helper"])
    assert detectboard.json("evaluate", f"{wheel}:mine:noise", "--data", data_file, "--sandbox")["sandbox"]


def test_hub_code_runs_in_the_sandbox_and_loads_its_own_and_declared_models(
    detectboard, data_file, hub, trained_model, sandbox, tmp_path
):
    hub.push("lab/base", trained_model)
    source = """
        from pathlib import Path
        from huggingface_hub import snapshot_download
        from transformers import AutoModel, pipeline

        class Detector:
            def __init__(self):
                AutoModel.from_pretrained(Path(__file__).resolve().parent)
                assert Path(snapshot_download("lab/base"), "config.json").exists()
                self.classify = pipeline("text-classification", "lab/base", top_k=None, truncation=True, max_length=64)

            def __call__(self, texts):
                return [next(c["score"] for c in classes if c["label"] == "Fake") for classes in self.classify(texts)]
    """
    hub.push("lab/code", write_module(variant(trained_model, tmp_path / "repo"), source).parent)
    result = detectboard.json("evaluate", "lab/code:detector:Detector", "--model", "lab/base", "--data", data_file)
    assert result["sandbox"]
    assert auroc(result) > 0.7


def test_pickled_weights_use_any_sandbox_there_is(
    detectboard, data_file, trained_model, tmp_path, sandbox, monkeypatch
):
    pickled = variant(trained_model, tmp_path / "model", pickled=True)
    result = detectboard.json("evaluate", pickled, "--data", data_file, "--precision", "fp32")
    assert (result["sandbox"], result["precision"]) == (True, "fp32")
    assert auroc(result) > 0.7
    assert 0 < result["truncated_share"] < 1
    monkeypatch.setattr(run, "sandbox_problem", lambda: "It is broken.")
    without = detectboard.json("evaluate", pickled, "--data", data_file, "--precision", "fp32")
    assert (without["sandbox"], auroc(without)) == (False, auroc(result))


def test_a_head_missing_from_the_weights_is_caught_on_loading(detectboard, data_file, examples, tmp_path):
    base = save_model(tmp_path / "base", examples[0], auto=transformers.AutoModelForMaskedLM)
    claimed = variant(base, tmp_path / "claimed", architectures=["BertForSequenceClassification"])
    assert "randomly initialised" in detectboard("evaluate", claimed, "--machine-class", 1, "--data", data_file).error


@pytest.fixture
def few(examples, tmp_path):
    """For real models, which are slow."""
    records = [{"text": text, "label": int(label)} for text, label in zip(*examples, strict=True)]
    return write_lines(tmp_path / "few.jsonl", records[::4])


def test_openais_detector_comes_out_right_with_no_help(detectboard, few, examples, tmp_path, real_hub):
    result = detectboard.json(
        "evaluate", f"https://huggingface.co/{OPENAI}", "--data", few, "--scores", tmp_path / "s.csv"
    )
    outputs = transformers.pipeline("text-classification", OPENAI, top_k=None)(examples[0][::4][:12])
    expected = [next(c["score"] for c in classes if c["label"] == "Fake") for classes in outputs]
    assert 1 / (1 + np.exp(-read_scores(tmp_path / "s.csv")[1][:12])) == pytest.approx(expected, abs=0.05)
    assert auroc(result) > 0.6


@pytest.mark.parametrize(
    "example",
    [
        ["word_length.py:score"],
        ["common_words.py:score", "--requirement", "pyspellchecker"],
        ["surprise.py:Surprise", "--model", "distilbert/distilgpt2"],
    ],
    ids=lambda example: example[0],
)
def test_the_shipped_examples_work(detectboard, few, sandbox, real_hub, example):
    entry, *options = example
    path = fixtures.FOLDER / "examples" / entry
    result = detectboard.json("evaluate", path, *options, "--data", few, "--sandbox")
    assert result["metrics"]["auroc"]["high"] > 0.5  # on so few texts, a weak detector can fall below chance


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["builtin:nothing"], "Choose from: random, tfidf"),
        (["builtin:tfidf"], "needs --release"),
        (["absent.py:score"], "absent.py does not exist"),
        (["./absent"], "is not a folder"),
        (["builtin:random", "--scale", "raw"], "for an entry point only"),
        (["builtin:random", "--release", "."], "either --data FILE or --release DIR"),
        (["builtin:random", "--scores", "/absent/out.csv"], "cannot be written"),
    ],
)
def test_slips_on_the_command_line_name_the_cause(detectboard, data_file, arguments, message):
    assert message in detectboard("evaluate", *arguments, "--data", data_file).error


def test_the_data_file_is_never_overwritten(detectboard, data_file):
    assert (
        "would overwrite" in detectboard("evaluate", "builtin:random", "--data", data_file, "--scores", data_file).error
    )


def test_metrics_leaves_brier_undefined_until_told_that_scores_are_logits(detectboard, tmp_path):
    (file := tmp_path / "scores.csv").write_text("label,score,group\n0,-2,a\n1,2,a\n0,0,\n1,0,\n")
    assert detectboard.json("metrics", file)["metrics"]["brier"] is None
    assert detectboard.json("metrics", file, "--scale", "logit")["metrics"]["brier"]["value"] == pytest.approx(
        0.1321, abs=1e-4
    )
    assert "0.8750" in detectboard("metrics", file).out


def test_the_built_ins_are_listed(detectboard):
    assert {"random", "tfidf", "perplexity"} <= {builtin["name"] for builtin in detectboard.json("detectors")}


def test_neither_the_site_nor_a_worker_imports_torch():
    modules = "leaderboard.wsgi, leaderboard.urls, leaderboard.workflows.tasks, detectboard.cli.main"
    assert (
        subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print('torch' in sys.modules)"])
        == b"False\n"
    )
