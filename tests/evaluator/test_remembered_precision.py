"""On a user's own data, a model's precision is chosen once, and remembering that changes no result."""

import json
from dataclasses import replace

import numpy as np
import pytest

from evaluator import fixtures
from evaluator.building.corpora.sotu import paragraphs
from evaluator.local.precision import load_fastest_harmless, reference_sample
from evaluator.local.run import LocalRun
from evaluator.packages.spec import Spec
from evaluator.sandbox import devices
from evaluator.scoring import provenance
from evaluator.scoring.check import CHECK_TEXTS, Checker, Sample
from tests.evaluator.test_fidelity import Model, noise

OWN_TEXTS = slice(300, 500)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def checked(size_of_noise=0.001, spec=Model.spec, overflows=False):
    model, reference = Model(noise(size_of_noise), 1), reference_sample()
    if overflows:
        model.scores["bf16"][OWN_TEXTS] = np.nan
    model.spec, model.texts[: len(reference.texts)] = spec, reference.texts
    checker = Checker(model, Sample(model.texts[OWN_TEXTS], model.labels[OWN_TEXTS]), load_fastest_harmless)
    check = checker.run(may_reduce=True, calibrate=False)
    return model, (check, model.precision, checker.known_scores)


@pytest.mark.parametrize(("size_of_noise", "precision"), [(0.001, "bf16"), (0.5, "fp32")])
def test_a_second_use_loads_once_compares_nothing_and_finds_the_same(size_of_noise, precision):
    (first, found), (second, found_again) = checked(size_of_noise), checked(size_of_noise)
    assert found_again == found
    assert (second.precision, second.loads) == (precision, 1)
    assert second.calls == first.calls[-128:]
    assert {text for _, text in second.calls} <= set(second.texts[OWN_TEXTS])


def test_other_weights_libraries_or_hardware_are_compared_anew(tmp_path, monkeypatch):
    for name in ("model.safetensors", "config.json", "tokenizer.json"):
        (tmp_path / name).write_text("{}")
    spec = Spec("classifier", path=tmp_path)
    assert [checked(spec=spec)[0].loads for _ in range(2)] == [2, 1]
    assert checked(spec=replace(spec, machine_classes=[1]))[0].loads == 2
    for name in ("model.safetensors", "config.json", "tokenizer.json"):
        (tmp_path / name).write_text("{ }")
        assert checked(spec=spec)[0].loads == 2
    monkeypatch.setattr(provenance, "versions", lambda: {"torch": "99"})
    assert checked(spec=spec)[0].loads == 2
    monkeypatch.setattr(devices, "hardware_class", lambda: "cuda: another")
    assert checked(spec=spec)[0].loads == 2


def test_a_model_that_overflows_on_the_users_texts_alone_runs_in_fp32_that_time():
    for _ in range(2):
        _, (check, precision, scores) = checked(overflows=True)
        assert (check.fidelity, precision, len(scores)) == (None, "fp32", 128)
    assert checked()[0].precision == "bf16"


def test_a_model_that_overflows_after_the_check_is_scored_again_in_fp32():
    model, reference = Model(noise(0.001), 1), reference_sample()
    model.texts[: len(reference.texts)] = reference.texts
    texts, labels = model.texts[OWN_TEXTS], model.labels[OWN_TEXTS]
    model.scores["bf16"][model.texts.index(Sample(texts, labels).texts[CHECK_TEXTS])] = np.nan
    outcome = LocalRun(model.spec).score(texts, labels, started=model)
    assert (outcome.provenance.precision, outcome.provenance.fidelity) == ("fp32", None)
    assert outcome.scores.tolist() == model.scores["fp32"][OWN_TEXTS].tolist()


def test_a_damaged_or_unwritable_cache_only_costs_the_comparison(cache, monkeypatch):
    _, found = checked()
    (verdict,) = cache.rglob("*.json")
    verdict.write_text('{"texts": 6')
    assert checked()[1] == found
    monkeypatch.setenv("XDG_CACHE_HOME", str(verdict))
    assert checked()[1] == found


def test_the_reference_texts_are_the_starters_under_their_own_labels():
    files = (fixtures.FOLDER / "starter" / f"{name}.jsonl" for name in ("continuation", "paraphrase"))
    machine = {json.loads(line)["text"] for file in files for line in file.read_bytes().splitlines()}
    of_class, sample = [{paragraph.text for paragraph in paragraphs()}, machine], reference_sample()
    assert np.bincount(sample.labels).tolist() == [128, 128]
    for text, label in zip(sample.texts, sample.labels, strict=True):
        assert set(text.split("\n\n")) <= of_class[label]
