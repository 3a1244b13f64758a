"""`train` and `explain`, and what accepts a trained folder."""

import importlib.util
import json
import shutil
import sys

import pytest
import transformers

from tests.support.endpoint import Endpoint

pytestmark = pytest.mark.slow

TEXT = "It is important to note that the nation's people, however, are strong."


@pytest.fixture
def tfidf(detectboard, data_file, tmp_path):
    assert detectboard("train", "tfidf", "--data", data_file, "--out", tmp_path / "tfidf").error is None
    return tmp_path / "tfidf"


def test_a_trained_folder_is_evaluated_and_explained(detectboard, starter, data_file, tmp_path):
    out = tmp_path / "new/forest"
    record = detectboard.json("train", "classical-rf", "--release", starter.folder, "--out", out, "--set", "trees=20")
    assert record["settings"]["trees"] == 20
    assert record["human"] + record["machine"] == len(starter.examples("train")[0])
    assert {file.suffix for file in out.iterdir()} == {".json", ".safetensors", ".hashes"}
    assert detectboard.json("evaluate", out, "--data", data_file)["metrics"]["auroc"]["low"] > 0.5
    found = detectboard.json("explain", out, TEXT)
    assert len(found["features"]) == 22
    assert found["base"] + sum(f["contribution"] for f in found["features"]) == pytest.approx(found["score"])
    assert "hapax_ratio" in [feature["name"] for feature in found["features"]]
    over_corpus = detectboard("explain", out, "--data", data_file, "--limit", 10, "--top", 22).out
    assert ("Mean |SHAP|" in over_corpus, "words used only once" in over_corpus, "_" in over_corpus) == (
        True,
        True,
        False,
    )


def test_an_encoder_becomes_an_ordinary_checkpoint(detectboard, encoder, data_file, tmp_path):
    options = ["--model", encoder, "--set", "rate=0.003", "--set", "Epochs=8"]
    assert detectboard("train", "bert", "--data", data_file, "--out", tmp_path / "bert", *options).error is None
    assert transformers.pipeline("text-classification", str(tmp_path / "bert"))(TEXT)[0]["label"] in (
        "human",
        "machine",
    )
    found = detectboard.json("explain", tmp_path / "bert", TEXT)
    assert max(abs(token["attribution"]) for token in found["tokens"]) == 1
    assert all(TEXT[token["start"] : token["end"]] == token["text"] for token in found["tokens"])


def test_a_local_base_model_travels_with_the_folder(detectboard, language_models, data_file, tmp_path, sandbox):
    base = shutil.copytree(language_models[0], tmp_path / "base")
    detectboard.json("train", "perplexity-sigmoid", "--model", base, "--data", data_file, "--out", tmp_path / "scaled")
    shutil.rmtree(base)
    archive = shutil.make_archive(tmp_path / "scaled", "zip", tmp_path, "scaled")
    assert detectboard.json("evaluate", archive, "--data", data_file, "--sandbox")["metrics"]["brier"]["value"] < 0.5


def test_top_words_point_both_ways(detectboard, tfidf, data_file):
    words = detectboard.json("explain", tfidf, "--data", data_file, "--top", 5)["words"]
    assert [len(words[side]) for side in ("machine", "human")] == [5, 5]
    assert words["machine"][-1]["total"] > 0 > words["human"][-1]["total"]


def test_any_detector_is_explained_by_leaving_parts_out(detectboard, tmp_path):
    (tmp_path / "d.py").write_text("def score(texts): return [0.9 if 'however' in t else 0.2 for t in texts]")
    tokens = detectboard.json("explain", tmp_path / "d.py:score", TEXT)["tokens"]
    assert [token["text"] for token in tokens if token["attribution"]] == ["however"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["perplexity"], "nothing to learn"),
        (["cnn", "--set", "epoch=2"], "It has: words, epochs"),
        (["cnn", "--set", "epochs=0"], "whole number above 0"),
        (["cnn", "--set", "epochs"], "NAME=VALUE"),
        (["cnn", "--model", "gpt2"], "runs no models"),
        (["judge-few-shot", "--set", "prior=some"], "none or neutral or task"),
    ],
)
def test_a_mistake_is_named_before_any_training(detectboard, data_file, tmp_path, arguments, message):
    assert message in detectboard("train", *arguments, "--data", data_file, "--out", tmp_path / "out").error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a b,1\n" * 9, "0 human and 9 machine"), ("the,0\nof,1\n" * 5, "stop words"), (",0\n,1\n" * 5, "Every text is")],
)
def test_unfit_texts_leave_nothing_behind(detectboard, tmp_path, rows, message):
    (data := tmp_path / "data.csv").write_text("text,label\n" + rows)
    assert message in detectboard("train", "tfidf", "--data", data, "--out", tmp_path / "out").error
    assert list(tmp_path.iterdir()) == [data]


def test_nothing_is_overwritten(detectboard, tfidf, data_file):
    assert "not an empty folder" in detectboard("train", "majority", "--data", data_file, "--out", tfidf).error


def test_a_missing_spacy_model_is_named_with_its_install_command(detectboard, data_file, tmp_path, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "en_core_web_sm" else find(name))
    error = detectboard("train", "stylometric-lr", "--data", data_file, "--out", tmp_path / "out").error
    assert "python -m spacy download en_core_web_sm" in error


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "detector format 2"),
        ({"name": "os:system"}, "no built-in"),
        ({"models": ["/etc"]}, "does not fit"),
        ({"name": "embedding-lr", "models": ["/etc"]}, "not a Hub model"),
        ({"options": {"folder": "/etc"}}, "no setting called 'folder'"),
        ({"name": "endpoint-few-shot", "options": {"url": "http://127.0.0.1/v1"}}, "no setting called 'url'"),
        ({"options": []}, "not one that"),
    ],
)
def test_a_manifest_cannot_name_code_paths_or_addresses(detectboard, tfidf, data_file, change, message):
    manifest = tfidf / "detector.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    assert message in detectboard("evaluate", tfidf, "--data", data_file).error


def test_an_endpoint_scores_a_file_but_not_a_hidden_split(detectboard, data_file, starter):
    with Endpoint(lambda prompt: f"Total: {len(prompt) % 100}") as server:
        command = ["evaluate", "builtin:endpoint-zero-shot", "--set", f"url={server.url}"]
        assert "third party" in detectboard(*command, "--release", starter.folder).error
        assert not server.requests
        assert detectboard.json(*command, "--data", data_file)["metrics"]["brier"]["value"] > 0
    assert "needs a url" in detectboard(*command[:2], "--data", data_file).error


def test_every_missing_package_is_named_at_once(detectboard, data_file, tmp_path, monkeypatch, real_hub):
    for module in ("pyphen", "spacy", "en_core_web_sm"):
        monkeypatch.setitem(sys.modules, module, None)
    error = detectboard("train", "stylometric-lr", "--data", data_file, "--out", tmp_path / "out").error
    assert "`python -m pip install pyphen spacy` and then `python -m spacy download en_core_web_sm`" in error
