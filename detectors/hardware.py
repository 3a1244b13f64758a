"""Where a model runs, and how it is made to run fast there."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch import nn
from transformers.activations import GELUActivation, GELUTanh, NewGELUActivation
from transformers.pytorch_utils import Conv1D

from detectors import attention, packed
from detectors.protocol import Precision

DTYPES: dict[Precision, torch.dtype] = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

# A linear layer and the activation that follows it, as BERT's family, GPT-2 and DistilBERT name them.
FEED_FORWARD = (("dense", "intermediate_act_fn"), ("c_fc", "act"), ("lin1", "activation"))
GELUS = {GELUActivation: "none", GELUTanh: "tanh"}


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fastest_precision(device: torch.device) -> Precision:
    """The narrowest format that the device multiplies natively. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return "bf16" if native and packed.is_faster() else "fp32"


def token_budget(device: torch.device) -> int:
    """Tokens in a batch, padding included. A CPU is fastest while the activations stay in its cache."""
    return 32_768 if device.type == "cuda" else 1024


def streams(device: torch.device) -> int:
    """Batches to run at once. Cores that share one batch wait for each other at every step, and for Python."""
    return 2 if device.type == "cpu" and torch.get_num_threads() % 2 == 0 else 1


def place(model: Any, device: torch.device, precision: Precision) -> None:
    """Move an fp32 transformers model to the device, with its body's matrix products in `precision`.

    Embeddings, norms, the residual stream and the head stay in fp32: a bf16 head gives tied scores.
    """
    if precision == "nf4":  # quantised and placed as it was loaded
        return
    body = model.base_model
    tune_layers(body, device, precision)
    if precision != "fp32":
        _fuse_activations(body)
        body.forward = _with_autocast(body.forward, device, DTYPES[precision])
        if device.type == "cpu" and precision == fastest_precision(device):
            attention.use_in(model)
    model.to(device).eval().requires_grad_(False)
    if precision == "fp32" and device.type == "cpu":
        _unpack_unless_it_runs(body)


def tune_layers(module: nn.Module, device: torch.device, precision: Precision) -> None:
    pack = device.type == "cpu" and packed.is_faster() and precision in ("fp32", fastest_precision(device))
    for name, child in module.named_children():
        if name == "pooler":  # part of the head, though BERT keeps it in the body
            child.forward = _in_fp32(child.forward)
        elif isinstance(child, NewGELUActivation):  # the same formula, as one kernel instead of eight
            setattr(module, name, GELUTanh())
        elif type(child) not in (nn.Linear, Conv1D):
            tune_layers(child, device, precision)
        elif pack:
            layer: Any = child
            weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
            setattr(module, name, packed.PackedLinear(weight, layer.bias, DTYPES[precision]))
        else:
            child.to(DTYPES[precision])


def _fuse_activations(body: nn.Module) -> None:
    for module in list(body.modules()):
        for first, second in FEED_FORWARD:
            layer, activation = getattr(module, first, None), type(getattr(module, second, None))
            if isinstance(layer, packed.PackedLinear) and activation in GELUS:
                layer.apply_gelu(GELUS[activation])
                setattr(module, second, nn.Identity())


def _unpack_unless_it_runs(body: Any) -> None:
    """A few architectures use their layers' weights directly. fp32 is the last resort, so it has to work for them."""
    try:
        with torch.inference_mode():
            body(input_ids=torch.arange(4, 8)[None])
    except Exception:
        for name, layer in list(body.named_modules()):
            if isinstance(layer, packed.PackedLinear):
                body.set_submodule(name, layer.unpacked().requires_grad_(False))


def _with_autocast(forward: Callable[..., Any], device: torch.device, dtype: torch.dtype) -> Callable[..., Any]:
    @wraps(forward)
    def narrow_forward(*args: Any, **kwargs: Any) -> Any:
        with torch.autocast(device.type, dtype):
            output = forward(*args, **kwargs)
        output.last_hidden_state = output.last_hidden_state.float()
        return output

    return narrow_forward


def _in_fp32(forward: Callable[[torch.Tensor], torch.Tensor]) -> Callable[..., torch.Tensor]:
    def wide_forward(hidden: torch.Tensor) -> torch.Tensor:
        with torch.autocast(hidden.device.type, enabled=False):
            return forward(hidden.float())

    return wide_forward
