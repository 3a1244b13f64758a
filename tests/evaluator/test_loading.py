"""Models that cannot be loaded, or only just: each cause is named, and the platform's is never the submitter's."""

import shutil

import pytest
import transformers

from detectors.classifier import Classifier
from detectors.likelihood.language_model import LanguageModel
from detectors.protocol import UnfitModelError
from evaluator.errors import Failure, Reason
from evaluator.packages.builtins import pin_builtin
from evaluator.packages.weights import pin_weights
from evaluator.packages.workspace import stage
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import Limits
from evaluator.scoring import provenance
from evaluator.scoring.check import Checker, Sample
from evaluator.scoring.scorer import Scorer
from tests.support.cuda import card
from tests.support.models import save_model, variant


def scorer_of(spec, tmp_path):
    (folder := tmp_path / "work").mkdir()
    return Scorer(spec, stage(spec, folder), Confinement("plain", Limits()))


@pytest.mark.parametrize(
    ("kind", "auto"),
    [
        ("bert", transformers.AutoModelForMaskedLM),  # it has a head, so it loads, and would see each token coming
        ("roberta", transformers.AutoModelForSequenceClassification),
        ("distilbert", transformers.AutoModelForMaskedLM),
    ],
)
def test_an_encoder_is_not_taken_for_a_language_model(tmp_path, examples, kind, auto):
    with pytest.raises(UnfitModelError, match="needs a causal language model"):
        LanguageModel(str(save_model(tmp_path, examples[0], kind, auto, initializer_range=0.02)), "fp32")


def test_a_tokenizer_larger_than_its_model_is_named(tmp_path, examples):
    with pytest.raises(UnfitModelError, match="1,000 tokens, and the model knows only 300"):
        Classifier(str(save_model(tmp_path, examples[0], vocab_size=300)), [1])


def test_weights_that_do_not_match_their_configuration_are_named(tmp_path, trained_model):
    model = variant(trained_model, tmp_path / "model", id2label=dict(enumerate("abc")))
    with pytest.raises(UnfitModelError, match=r"classifier.bias has shape \[2\], and its config.json asks for \[3\]"):
        Classifier(str(model), [1])


def test_the_cause_reaches_the_user_without_a_traceback_or_other_advice(tmp_path, examples, language_models):
    other = save_model(tmp_path / "other", examples[0][:5], "gpt2", transformers.AutoModelForCausalLM)
    with scorer_of(pin_builtin("binoculars", [language_models[0], other]), tmp_path) as scorer:
        with pytest.raises(Failure) as raised:
            scorer.load()
        assert "Traceback" not in scorer.process.take_log()
    assert str(raised.value) == (
        "The model cannot be used. The two models have different vocabularies, so their tokens cannot be compared."
    )


def test_a_library_that_no_longer_imports_is_the_platforms_fault(tmp_path, trained_model):
    with scorer_of(pin_weights(trained_model), tmp_path) as scorer:
        (scorer.workspace.working_folder / "torch.py").write_text("raise ImportError('It has gone.')")
        with pytest.raises(Failure, match="It has gone") as raised:
            scorer.load()
    assert raised.value.reason is Reason.INTERNAL


def test_a_model_too_large_for_its_gpu_in_fp32_runs_in_16_bits_and_says_so(
    tmp_path, trained_model, examples, install_cards
):
    weights = (shutil.copytree(trained_model, tmp_path / "model") / "model.safetensors").stat().st_size
    install_cards([card("GPU-aaaa", 0, memory=weights * 3 // 4)])
    with scorer_of(pin_weights(tmp_path / "model"), tmp_path) as scorer:
        check = Checker(scorer, Sample(*examples)).run(may_reduce=True, calibrate=False)
        record = provenance.record(scorer, check)
    assert (record.precision, record.fits_in_fp32, record.fidelity) == ("bf16", False, None)
    assert record.device.startswith("cpu")  # where the child really ran
    assert check.auroc["value"] > 0.7
