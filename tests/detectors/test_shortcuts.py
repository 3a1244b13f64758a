"""What makes a model faster must not change what it says."""

import platform
import sys
from types import SimpleNamespace

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from detectors import attention, first_token, hardware, packed
from detectors.classifier import Classifier
from tests.support import cuda
from tests.support.models import save_model

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="oneDNN is used on x86-64 only")


@pytest.mark.parametrize(
    ("kind", "config", "layer_count"),
    [
        ("bert", {}, 4),
        ("roberta", {}, 4),
        ("distilbert", {"hidden_dim": 64}, 4),
        ("albert", {}, 0),
        ("gpt2", {}, 0),
        ("llama", {}, 0),
    ],
)
def test_only_layers_whose_other_tokens_go_unread_are_cut_to_one(tmp_path, examples, kind, config, layer_count):
    folder, texts = str(save_model(tmp_path, examples[0], kind, num_hidden_layers=2, **config)), examples[0][:12]
    exact = Classifier(folder, [1])
    expected, plain = exact(texts), transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    inputs = exact.inputs(exact.encode(texts), [0])
    names = first_token.layers_that_need_one_token(plain.base_model, lambda: plain(**inputs).logits)
    assert len(names) == layer_count
    first_token.run_on_first_token(exact.model.base_model, names)
    assert exact(texts) == pytest.approx(expected, abs=1e-4)
    assert Classifier(folder, [1], "bf16")(texts) == pytest.approx(expected, abs=0.15)


@on_x86
@pytest.mark.parametrize("approximation", ["none", "tanh"])
def test_a_packed_layer_gives_the_product_its_gradient_and_the_activation(approximation):
    torch.manual_seed(0)
    plain, inputs = torch.nn.Linear(24, 40), torch.randn(3, 5, 24, requires_grad=True)
    layer = packed.PackedLinear(plain.weight, plain.bias, torch.float32)
    torch.testing.assert_close(*(torch.autograd.grad(each(inputs).square().sum(), inputs) for each in (layer, plain)))
    torch.testing.assert_close(layer.unpacked()(inputs), plain(inputs))
    layer.apply_gelu(approximation)
    torch.testing.assert_close(
        layer(inputs.detach()), torch.nn.functional.gelu(plain(inputs), approximate=approximation)
    )


@on_x86
@pytest.mark.parametrize("kind", ["bert", "gpt2", "llama", "mobilebert"])
def test_layers_are_packed_only_with_avx512_and_score_the_same(tmp_path, examples, monkeypatch, kind):
    folder, scores = str(save_model(tmp_path, examples[0], kind)), []
    for capability, expected in (("AVX2", False), ("AVX512", True)):
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda capability=capability: capability)
        detector = Classifier(folder, [1])
        assert any(isinstance(layer, packed.PackedLinear) for layer in detector.model.modules()) == expected
        scores.append(detector(examples[0][:12]))
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


@on_x86
@given(
    st.tuples(st.integers(1, 3), st.integers(1, 9), st.sampled_from([9, 40, attention.MAX_KEYS + 1])),
    st.sampled_from([1, 2, 4]),
    st.sampled_from(["none", "causal", "additive", "boolean", "biased"]),
    st.sampled_from([None, 0.3]),
)
def test_attention_is_the_librarys(sizes, key_heads, masking, scaling):
    torch.manual_seed(0)
    texts, tokens, keys = sizes
    inputs = torch.randn(texts, 4, tokens, 8), *torch.randn(2, texts, key_heads, keys, 8)
    seen = (torch.rand(texts, 1, tokens, keys) < 0.7).index_fill(3, torch.tensor(0), True)
    mask = {"additive": torch.where(seen, 0, -1e30), "boolean": seen}.get(masking)
    options = {"scaling": scaling, "position_bias": torch.randn(1, 4, tokens, keys) if masking == "biased" else None}
    module = SimpleNamespace(is_causal=masking == "causal", num_key_value_groups=4 // key_heads)
    ours, theirs = (each(module, *inputs, mask, **options)[0] for each in (attention.attend, sdpa_attention_forward))
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(("kind", "config"), [("bert", {}), ("gpt2", {}), ("llama", {"num_key_value_heads": 1})])
def test_texts_on_either_side_of_the_longest_plain_attention_keep_their_scores(tmp_path, examples, kind, config):
    folder = str(save_model(tmp_path, examples[0], kind, max_position_embeddings=1100, num_hidden_layers=2, **config))
    words = " ".join(examples[0]).split()
    texts = [" ".join(words[size : 2 * size]) for size in (5, 9, 60, 300, 310, 320, 700, 1100)]
    exact, reduced = (Classifier(folder, [1], precision) for precision in ("fp32", "bf16"))
    assert reduced(texts) == pytest.approx(exact(texts), abs=0.15)
    assert reduced.truncated == 1


def test_a_shortcut_that_confuses_texts_is_refused_on_a_gpu(tmp_path, examples):
    """There the repeated output is copied, so nothing but a wrong score shows that Longformer's rows are tokens."""
    folder = save_model(tmp_path, examples[0], "longformer", attention_window=8, num_hidden_layers=2)
    with cuda.gpu():
        exact = Classifier(str(folder), [1])
        names = first_token.layers_that_need_one_token(exact.model.base_model, exact._probes_together)
    assert names
    assert not any("_global" in name for name in names)


@pytest.mark.parametrize("gone", ["operators", "capabilities", "attention"])
def test_the_plain_path_is_taken_when_a_private_name_goes(tmp_path, examples, monkeypatch, gone):
    folder, texts = str(save_model(tmp_path, examples[0])), examples[0][:6]
    expected = Classifier(folder, [1])(texts)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    if gone == "operators":
        monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())
    elif gone == "capabilities":
        monkeypatch.delattr(torch.cpu, "get_capabilities")
    else:
        monkeypatch.setattr(packed, "is_faster", lambda: False)
        monkeypatch.setattr(hardware, "fastest_precision", lambda device: "bf16")
        monkeypatch.delattr("detectors.attention")
        monkeypatch.setitem(sys.modules, "detectors.attention", None)
    assert Classifier(folder, [1], "fastest")(texts) == pytest.approx(expected, abs=0.15)
