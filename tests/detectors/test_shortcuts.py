"""What makes a model faster must not change what it says."""

import pytest
import torch
import transformers

from detectors import first_token, packed
from detectors.classifier import Classifier
from tests.support.models import save_model


@pytest.mark.parametrize(
    ("kind", "config", "spared"),
    [
        ("bert", {}, 4),
        ("roberta", {}, 4),
        ("distilbert", {"hidden_dim": 64}, 4),
        ("albert", {}, 0),
        ("gpt2", {}, 0),
        ("llama", {}, 0),
    ],
)
def test_only_layers_whose_other_tokens_go_unread_are_cut_to_one(tmp_path, examples, kind, config, spared):
    folder, texts = str(save_model(tmp_path, examples[0], kind, num_hidden_layers=2, **config)), examples[0][:12]
    exact = Classifier(folder, [1])
    expected, plain = exact(texts), transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    inputs = exact.inputs(exact.encode(texts), [0])
    names = first_token.layers_that_need_one_token(plain.base_model, lambda: plain(**inputs).logits)
    assert len(names) == spared
    first_token.run_on_first_token(exact.model.base_model, names)
    assert exact(texts) == pytest.approx(expected, abs=1e-4)
    assert Classifier(folder, [1], "bf16")(texts) == pytest.approx(expected, abs=0.15)


@pytest.mark.skipif(not packed.AVAILABLE, reason="oneDNN is used on x86-64 only")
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
