import json
import random

import numpy as np
import pytest

from detectors.examples import Examples, Labelled
from detectors.registry import BUILTINS
from evaluator.data.dataset import Dataset
from evaluator.data.language import identify, language_code, language_name, main_languages
from evaluator.errors import InputError
from evaluator.local.item_runs import outside_its_languages
from evaluator.packages.builtins import pin_builtin
from evaluator.packages.code import pin_code
from evaluator.packages.languages import covers, languages_of, no_verdict, parse_languages
from evaluator.packages.spec import Spec
from evaluator.packages.weights import pin_weights
from evaluator.scoring.training import Training
from tests.support.languages import SENTENCES, filler

CHECKPOINT = {
    "config.json": json.dumps({"id2label": {"0": "human", "1": "machine"}}),
    "model.safetensors": "",
    "tokenizer.json": "",
}


@pytest.mark.parametrize("language", SENTENCES)
def test_a_sentence_is_identified(language):
    assert {identify(sentence) for sentence in SENTENCES[language]} == {language}


@pytest.mark.parametrize("text", ["", " ", "42", "...", "ok", "\ud800", "🙂🙂🙂"])
def test_a_text_without_a_language_has_none(text):
    assert identify(text) == ""


def test_a_stray_text_adds_no_language_and_pairs_of_rows_hide_none():
    assert main_languages(SENTENCES["de"] * 20 + SENTENCES["es"][:1]) == ["de"]
    assert set(main_languages([SENTENCES["de"][0], SENTENCES["zh"][0]] * 2000)) == {"de", "zh"}


def test_every_built_in_language_is_a_code_that_survives_being_typed():
    for builtin in BUILTINS.values():
        assert parse_languages(", ".join(builtin.languages)) == list(builtin.languages)
        assert [language_code(language_name(code)) for code in builtin.languages] == list(builtin.languages)


def test_typed_languages_may_be_codes_or_names():
    assert parse_languages("EN pt-BR, German;Scottish Gaelic, deu") == ["en", "pt", "de", "gd"]
    assert parse_languages("en, any") == ["mul"]
    with pytest.raises(InputError, match="'Elvish' is not a language"):
        parse_languages("en, Elvish")


def test_a_verdict_is_withheld_only_where_both_sides_are_known():
    asked = [(["en"], "de"), (["en", "de"], "de"), (["zh"], "zh-TW"), (["mul"], "de"), ([], "de"), (["en"], "")]
    assert [covers(*pair) for pair in asked] == [False, True, True, True, True, True]
    assert no_verdict(["en"], "de") == "It is made for English, and gives no verdict on German."


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        ({"language": "en"}, ["en"]),
        ({"language": ["multilingual", "deu", False, "code", 7], "language_bcp47": ["zh-cn"]}, ["de", "no", "zh"]),
        ({"language": ["multilingual"]}, ["mul"]),
        ({}, []),
    ],
)
def test_a_hub_card_declares_a_models_languages(hub, card, expected):
    hub.push("lab/model", CHECKPOINT, cardData=card)
    spec = pin_weights("lab/model")
    assert languages_of(spec) == languages_of(Spec.from_json(spec.to_json())) == expected


def test_code_has_the_languages_that_its_models_share(hub, tmp_path):
    hub.push("lab/wide", CHECKPOINT, cardData={"language": ["en", "de", "es"]})
    hub.push("lab/narrow", CHECKPOINT, cardData={"language": ["de", "fr"]})
    (code := tmp_path / "detector.py").touch()
    assert languages_of(pin_code(code, "detector:score", models=["lab/wide", "lab/narrow"])) == ["de"]
    assert languages_of(pin_code(code, "detector:score")) == []


def test_a_built_in_follows_a_replaced_model_unless_its_features_are_english(hub):
    hub.push("lab/german", CHECKPOINT, cardData={"language": "de"})
    assert languages_of(pin_builtin("perplexity")) == ["en"]
    assert languages_of(pin_builtin("perplexity", ["lab/german"])) == ["de"]
    assert languages_of(pin_builtin("stylometric-lr", ["lab/german"])) == ["en"]


def test_each_family_that_runs_a_pretrained_model_has_a_multilingual_member():
    families = {builtin.family for builtin in BUILTINS.values() if {"de", "es", "zh"} <= set(builtin.languages)}
    assert families == {"Embedding", "Encoder", "Sentinel", "Likelihood", "LLM judge"}


@pytest.mark.parametrize(("name", "expected"), [("tfidf", ["de"]), ("classical-lr", ["en"])])
def test_a_trained_detector_keeps_its_languages(tmp_path, name, expected):
    texts = [filler("de", random.Random(seed)) for seed in range(20)]
    Training(pin_builtin(name)).write(Examples(Labelled(texts, [0, 1] * 10, texts)), tmp_path / "mine")
    assert languages_of(pin_weights(tmp_path / "mine")) == expected


def test_languages_do_not_change_what_counts_as_the_same_detector():
    assert Spec("classifier", languages=["de"]).fingerprint("") == Spec("classifier").fingerprint("")


def test_a_datasets_languages_are_identified_once_for_all_its_detectors(monkeypatch):
    asked = []
    monkeypatch.setattr("evaluator.data.language.identify", lambda text: asked.append(text) or "de")
    dataset, warnings = Dataset(["eins", "zwei"], np.array([0, 1]), ["a", "b"], {}), []
    verdicts = [outside_its_languages("It", [code], dataset, warnings) for code in ("en", "de", "es")]
    assert [bool(withheld) for withheld in verdicts] == [True, False, True]
    assert asked == dataset.texts
