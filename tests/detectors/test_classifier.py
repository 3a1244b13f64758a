import numpy as np
import pytest
import torch
import transformers

from detectors import hardware
from detectors.classifier import Classifier
from detectors.protocol import UntrainedWeightsError
from tests.support.models import MAX_TOKENS, save_model


@pytest.fixture(scope="module")
def texts(examples):
    return [" ".join(text.split()[: 3 + 2 * index]) for index, text in enumerate(examples[0][:20])]


def logits_one_by_one(folder, texts):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.inference_mode():
        return torch.cat([model(**tokenizer(text, return_tensors="pt")).logits for text in texts]).double()


ARCHITECTURES = [
    ("bert", {}),
    ("roberta", {}),
    ("distilbert", {"hidden_dim": 64}),
    ("electra", {"embedding_size": 16}),
    ("deberta-v2", {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "pooler_hidden_size": 32}),
    ("modernbert", {"bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}),
    ("gpt2", {}),
    ("gpt2", {"pad_token_id": None}),
    ("llama", {}),
    ("fnet", {}),  # has no attention mask, so padding would change its scores
]


@pytest.mark.parametrize(("kind", "config"), ARCHITECTURES)
def test_batched_scores_are_those_of_the_library_one_text_at_a_time(tmp_path, texts, kind, config):
    logits = logits_one_by_one(save_model(tmp_path, texts, kind, **config), texts)
    scores = Classifier(str(tmp_path), [1])(texts)
    assert scores == pytest.approx((logits[:, 1] - logits[:, 0]).tolist(), abs=1e-4)


@pytest.mark.parametrize(("kind", "config"), ARCHITECTURES[:-1])
def test_reduced_precision_stays_close_and_makes_no_ties(tmp_path, texts, kind, config):
    save_model(tmp_path, texts, kind, **config)
    exact, reduced = (np.array(Classifier(str(tmp_path), [1], p)(texts)) for p in ("fp32", "bf16"))
    assert 0 < np.abs(exact - reduced).mean() < 0.1 * exact.std()
    assert len(set(reduced)) == len(set(exact))


def test_the_head_and_pooler_stay_in_fp32(tmp_path, texts):
    model = Classifier(str(save_model(tmp_path, texts)), [1], "bf16").model
    assert model.classifier.weight.dtype == model.bert.pooler.dense.weight.dtype == torch.float32
    assert model.bert.encoder.layer[0].output.dense.weight.dtype == torch.bfloat16


def test_a_cpu_without_bf16_uses_fp32(monkeypatch):
    for feature in ("_is_avx512_bf16_supported", "_is_amx_tile_supported"):
        monkeypatch.setattr(torch.cpu, feature, lambda: False)
    assert hardware.fastest_precision(torch.device("cpu")) == "fp32"


@pytest.mark.parametrize(("native", "precision"), [(True, "bf16"), (False, "fp16")])
def test_a_gpu_is_chosen_when_present(monkeypatch, native, precision):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native)
    assert (hardware.best_device().type, hardware.fastest_precision(hardware.best_device())) == ("cuda", precision)


def test_several_machine_classes_add_their_probabilities(tmp_path, texts):
    logits = logits_one_by_one(save_model(tmp_path, texts, num_labels=4), texts)
    probabilities = torch.tensor(Classifier(str(tmp_path), [1, 3])(texts)).sigmoid()
    assert probabilities.tolist() == pytest.approx(logits.softmax(1)[:, [1, 3]].sum(1).tolist(), abs=1e-4)


@pytest.mark.parametrize(("classes", "sign"), [([0], 1), ([], -1)])
def test_a_single_logit_is_read_in_the_direction_given(tmp_path, texts, classes, sign):
    logits = logits_one_by_one(save_model(tmp_path, texts, num_labels=1), texts)
    assert Classifier(str(tmp_path), classes)(texts) == pytest.approx((sign * logits[:, 0]).tolist(), abs=1e-4)


def test_a_regression_head_is_not_taken_for_log_odds(tmp_path, texts):
    assert Classifier(str(save_model(tmp_path, texts, num_labels=1, problem_type="regression")), [0]).scale == "raw"


@pytest.mark.parametrize(
    ("kind", "room"), [("bert", MAX_TOKENS - 2), ("roberta", MAX_TOKENS - 3), ("gpt2", MAX_TOKENS)]
)
def test_odd_texts_get_finite_scores_and_only_cut_ones_count_as_truncated(tmp_path, texts, kind, room):
    detector = Classifier(str(save_model(tmp_path, texts, kind)), [1])
    scores = detector(["", " ", "🙂", "the " * room, "the " * (room + 1), "the " * 100_000])
    assert np.isfinite(scores).all()
    assert detector.truncated == 2


def test_a_checkpoint_without_its_head_is_refused(tmp_path, texts):
    save_model(tmp_path, texts, auto=transformers.AutoModelForMaskedLM)
    with pytest.raises(UntrainedWeightsError, match=r"classifier\.weight"):
        Classifier(str(tmp_path), [1])
