"""Custom heads and adapters, saved as their authors save them, from pinning to scores."""

import json

import peft
import pytest
import torch
import transformers
from safetensors.torch import save_file

from benchmarks import direct
from detectors.protocol import UntrainedWeightsError
from evaluator.errors import InputError
from evaluator.packages.weights import pin_weights
from tests.support.models import save_model


@pytest.fixture
def texts(examples):
    return [text[: 30 * index] for index, text in enumerate(examples[0][:8], 1)]


def one_by_one(folder, texts, score):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        return [score(tokenizer(text, return_tensors="pt")).item() for text in texts]


def with_head(folder, examples, kind, prefix, name, outputs=1, **config):
    save_model(folder, examples[0], kind, transformers.AutoModel, max_position_embeddings=128, **config)
    encoder, head = transformers.AutoModel.from_pretrained(folder), torch.nn.Linear(32, outputs)
    weights = torch.nn.ModuleDict({prefix: encoder, name: head}).state_dict()
    save_file({k: v.clone() for k, v in weights.items() if "pooler" not in k}, folder / "model.safetensors")
    settings = json.loads((folder / "config.json").read_text()) | {"architectures": ["DesklibAIDetectionModel"]}
    (folder / "config.json").write_text(json.dumps(settings))
    return encoder, head


def test_a_mean_pooled_head(tmp_path, examples, texts):
    relative = {"relative_attention": True, "position_biased_input": False, "pos_att_type": ["p2c", "c2p"]}
    encoder, head = with_head(folder := tmp_path / "model", examples, "deberta-v2", "model", "classifier", **relative)
    expected = one_by_one(folder, texts, lambda inputs: head(encoder(**inputs).last_hidden_state.mean(1)))
    detector = direct.build(pin_weights(folder), tmp_path, precision="fp32")
    assert detector(texts) == pytest.approx(expected, abs=1e-4)
    assert detector.max_tokens == 768
    assert direct.build(pin_weights(folder), tmp_path, precision="bf16")(texts) == pytest.approx(expected, abs=0.05)


def test_a_first_token_head_whose_config_only_names_its_base(tmp_path, examples, texts, hub):
    encoder, head = with_head(folder := tmp_path / "model", examples, "roberta", "roberta", "dense")
    expected = one_by_one(folder, texts, lambda inputs: head(encoder(**inputs).last_hidden_state[:, 0]))
    hub.push("lab/base", folder)
    config = {"pretrain_checkpoint": "lab/base", "num_labels": 1, "id2label": {"0": "GENERATED"}}
    (folder / "config.json").write_text(json.dumps(config))
    hub.push("lab/detector", folder)
    detector = direct.build(pin_weights("lab/detector"), tmp_path, precision="fp32")
    assert detector(texts) == pytest.approx(expected, abs=1e-4)
    assert ("lab/base", "model.safetensors") not in hub.downloads
    base, parts = detector.explain(texts[3])
    assert base + sum(part[2] for part in parts) == pytest.approx(expected[3], abs=0.03)


def test_an_unknown_head_is_not_guessed_at(tmp_path, examples):
    with_head(folder := tmp_path / "model", examples, "bert", "model", "classifier", outputs=4)
    with pytest.raises(UntrainedWeightsError):
        direct.build(pin_weights(folder), tmp_path)


def save_adapter(folder, base, **config):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    adapted = peft.get_peft_model(model, peft.LoraConfig(init_lora_weights=False, **config)).eval()
    adapted.save_pretrained(folder)
    settings = json.loads((folder / "adapter_config.json").read_text()) | {"base_model_name_or_path": "lab/base"}
    (folder / "adapter_config.json").write_text(json.dumps(settings))
    return adapted


def test_a_lora_adapter_is_merged_into_its_base(tmp_path, examples, texts, hub):
    hub.push(
        "lab/base",
        base := save_model(tmp_path / "base", examples[0], auto=transformers.AutoModel, max_position_embeddings=128),
    )
    adapted = save_adapter(tmp_path / "adapter", base, task_type="SEQ_CLS")
    hub.push("lab/adapter", tmp_path / "adapter")
    expected = one_by_one(base, texts, lambda inputs: adapted(**inputs).logits.diff())
    assert direct.build(pin_weights("lab/adapter", [1]), tmp_path, precision="fp32")(texts) == pytest.approx(
        expected, abs=1e-4
    )


def test_an_adapter_without_a_head_or_a_base_is_refused(tmp_path, encoder, hub):
    save_adapter(tmp_path / "adapter", encoder)
    with pytest.raises(InputError, match=r"base model .* not found"):
        pin_weights(tmp_path / "adapter", [1])
    hub.push("lab/base", encoder)
    with pytest.raises(UntrainedWeightsError, match="classifier"):
        direct.build(pin_weights(tmp_path / "adapter", [1]), tmp_path)
