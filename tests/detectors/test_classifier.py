import numpy as np
import pytest
import torch
import transformers

from detectors import hardware
from detectors.classifier import Classifier
from detectors.protocol import UntrainedWeightsError
from tests.support import cuda
from tests.support.models import MAX_TOKENS, save_model


@pytest.fixture(scope="module")
def texts(examples):
    return [" ".join(text.split()[: 3 + 2 * index]) for index, text in enumerate(examples[0][:20])]


def logits_one_by_one(folder, texts):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.inference_mode():
        return torch.cat([model(**tokenizer(text, return_tensors="pt")).logits for text in texts]).double()


SEQUENCE_TO_SEQUENCE = {"bos_token_id": 2, "eos_token_id": 3, "decoder_start_token_id": 3, "id2label": {0: "a", 1: "b"}}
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
    ("falcon", {}),
    ("longformer", {"attention_window": 8, "num_hidden_layers": 2}),
    ("bart", SEQUENCE_TO_SEQUENCE | {"decoder_layers": 1, "decoder_attention_heads": 2, "init_std": 0.2}),
    ("t5", SEQUENCE_TO_SEQUENCE | {"d_kv": 16, "d_ff": 64, "num_decoder_layers": 1}),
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


@pytest.mark.parametrize("bf16", [True, False])
@pytest.mark.parametrize(("kind", "config"), ARCHITECTURES[:-1])
def test_a_gpu_gives_each_text_the_cpus_score(tmp_path, texts, kind, config, bf16):
    expected = np.array(Classifier(str(save_model(tmp_path, texts, kind, **config)), [1])(texts))
    with cuda.gpu(bf16=bf16):
        exact, reduced = (Classifier(str(tmp_path), [1], precision) for precision in ("fp32", "fastest"))
        assert (reduced.on_gpu, reduced.precision) == (True, "bf16" if bf16 else "fp16")
        assert exact(texts) == pytest.approx(expected, abs=1e-4)
        assert 0 < np.abs(reduced(texts) - expected).mean() < 0.1 * expected.std()


@pytest.mark.parametrize(("kind", "config"), ARCHITECTURES)
def test_an_explanation_adds_up_to_the_score(tmp_path, texts, kind, config):
    detector = Classifier(str(save_model(tmp_path, texts, kind, **config)), [1])
    (base, parts), (score,) = detector.explain(texts[3]), detector([texts[3]])
    assert base + sum(part[2] for part in parts) == pytest.approx(score, abs=0.03 * abs(score - base) + 0.01)
    assert all(part[2] for part in parts)


@pytest.mark.parametrize(("kind", "config"), [each for each in ARCHITECTURES if each[0] in ("bart", "t5", "bert")])
def test_a_text_that_spells_the_end_mark_is_scored_as_the_library_scores_it(tmp_path, texts, kind, config):
    texts = [*texts[:4], f"{texts[1]} [SEP] {texts[0]}", "[SEP] [SEP]"]
    logits = logits_one_by_one(save_model(tmp_path, texts, kind, **config), texts)
    assert Classifier(str(tmp_path), [1])(texts) == pytest.approx((logits[:, 1] - logits[:, 0]).tolist(), abs=1e-4)


@pytest.mark.parametrize(("kind", "config"), ARCHITECTURES[:-1])
def test_weights_saved_in_16_bits_are_never_upcast_and_score_the_same(tmp_path, texts, kind, config, monkeypatch):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(save_model(tmp_path, texts, kind, **config))
    model.bfloat16().save_pretrained(tmp_path / "bf16")
    model.float().save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path / "bf16")
    expected, place, before_placing = Classifier(str(tmp_path), [1], "smallest")(texts), hardware.place, []

    def watched(model, *arguments):
        layers = (m for name, m in model.base_model.named_modules() if "pooler" not in name)
        before_placing.extend(m.weight.dtype for m in layers if isinstance(m, torch.nn.Linear | transformers.Conv1D))
        place(model, *arguments)

    monkeypatch.setattr(hardware, "place", watched)
    assert Classifier(str(tmp_path / "bf16"), [1], "smallest")(texts) == pytest.approx(expected, abs=1e-5)
    assert set(before_placing) == {torch.bfloat16}


def test_falcons_own_linear_layers_are_cast(tmp_path, texts):
    model = Classifier(str(save_model(tmp_path, texts, "falcon")), [1], "bf16").model
    assert {m.weight.dtype for m in model.base_model.modules() if isinstance(m, torch.nn.Linear)} == {torch.bfloat16}


def test_a_token_that_was_added_to_the_tokenizer_alone_is_unknown(tmp_path, examples):
    tokenizer = transformers.AutoTokenizer.from_pretrained(save_model(tmp_path, examples[0]))
    tokenizer.add_tokens(["<url>"])
    tokenizer.save_pretrained(tmp_path)
    added, unknown = Classifier(str(tmp_path), [1])(["the <url>", "the [UNK]"])
    assert added == pytest.approx(unknown, abs=1e-5)


def test_the_head_and_pooler_stay_in_fp32(tmp_path, texts):
    model = Classifier(str(save_model(tmp_path, texts)), [1], "bf16").model
    assert model.classifier.weight.dtype == model.bert.pooler.dense.weight.dtype == torch.float32
    assert model.bert.encoder.layer[0].output.dense.weight.dtype == torch.bfloat16


def test_a_cpu_without_bf16_uses_fp32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True, "avx512_bf16": False})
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
