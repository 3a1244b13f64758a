"""Where a model runs, and how it is made to run fast there."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode
from transformers import BitsAndBytesConfig
from transformers.activations import GELUActivation, GELUTanh, NewGELUActivation
from transformers.pytorch_utils import Conv1D

from detectors import packed
from detectors.protocol import Precision, PrecisionOption

DTYPES: dict[Precision, torch.dtype] = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
SIXTEEN_BITS = (torch.bfloat16, torch.float16)

# A linear layer and the activation that follows it, as BERT's family, GPT-2 and DistilBERT name them.
FEED_FORWARD = (("dense", "intermediate_act_fn"), ("c_fc", "act"), ("lin1", "activation"))
GELUS = {GELUActivation: "none", GELUTanh: "tanh"}


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fastest_precision(device: torch.device) -> Precision:
    """Return the lowest precision that the device multiplies natively. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    features = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    is_native = features.get("avx512_bf16") or features.get("amx_tile")
    return "bf16" if is_native and packed.is_faster() else "fp32"


def chosen_precision(option: PrecisionOption) -> Precision:
    """Resolve "fastest" or "smallest" to a precision for this host. Any other option is returned as it is."""
    device = best_device()
    if option == "smallest":
        return fastest_precision(device) if device.type == "cuda" else "bf16"
    return fastest_precision(device) if option == "fastest" else option


def loading_options(precision: Precision) -> dict[str, Any]:
    """Return the arguments of `from_pretrained` for a model that will run in `precision`.

    For 16 bits the weights are loaded as they were saved, so that a large model never has to fit in fp32.
    """
    if precision == "nf4":
        device = best_device()
        dtype = DTYPES[fastest_precision(device)]
        config = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype)
        return {"quantization_config": config, "device_map": device.type, "dtype": dtype}
    return {"dtype": torch.float32 if precision == "fp32" else "auto"}


def upcast_all_but_matmul_weights(model: Any) -> None:
    """Cast a 16-bit model to fp32, except the weights of its body's matrix products, which are most of its size."""
    matmul_weights = {
        id(layer.weight)
        for name, layer in model.base_model.named_modules()
        if isinstance(layer, nn.Linear | Conv1D) and "pooler" not in name
    }
    matmul_weights |= {id(weight) for weight in model.base_model.parameters() if weight.ndim > 2}  # stacked experts
    for tensor in (*model.parameters(), *model.buffers()):
        if tensor.dtype in SIXTEEN_BITS and id(tensor) not in matmul_weights:
            tensor.data = tensor.data.float()


class Fp32Arithmetic(TorchFunctionMode):
    """A context in which 16-bit weights compute exactly as fp32 copies would. It copies only one weight at a time."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def upcast(value: Any) -> Any:
            return value.float() if isinstance(value, nn.Parameter) and value.dtype in SIXTEEN_BITS else value

        return func(*map(upcast, args), **{name: upcast(value) for name, value in (kwargs or {}).items()})


def token_budget(device: torch.device) -> int:
    """Return the tokens in a batch, padding included. A CPU is fastest while the activations stay in its cache."""
    return 32_768 if device.type == "cuda" else 1024


def streams(device: torch.device) -> int:
    """Return how many batches to run at once. Cores that share a batch wait for each other at every step."""
    return 2 if device.type == "cpu" and torch.get_num_threads() % 2 == 0 else 1


def place(model: Any, device: torch.device, precision: Precision) -> None:
    """Move a transformers model to the device, with its body's matrix products in `precision`.

    Embeddings, norms, the residual stream and the head stay in fp32: a bf16 head gives tied scores.
    """
    if precision == "nf4":  # quantised and placed as it was loaded
        return
    body = model.base_model
    optimise_layers(body, device, precision)
    if precision != "fp32":
        _fuse_activations(body)
        body.forward = _with_autocast(body.forward, device, DTYPES[precision])
        if device.type == "cpu" and precision == fastest_precision(device):
            with suppress(ImportError):  # it builds on parts of transformers that are not public
                from detectors import attention

                attention.use_in(model)
    model.to(device).eval().requires_grad_(False)
    if precision == "fp32" and device.type == "cpu":
        _unpack_if_forward_fails(body)


def optimise_layers(module: nn.Module, device: torch.device, precision: Precision) -> None:
    """Cast a module's linear layers to `precision` in place, and swap in faster equivalents where there are any."""
    pack = device.type == "cpu" and packed.is_faster() and precision in ("fp32", fastest_precision(device))
    for name, child in module.named_children():
        if name == "pooler":  # part of the head, though BERT keeps it in the body
            child.forward = _in_fp32(child.forward)
        elif isinstance(child, NewGELUActivation):  # the same formula, as one kernel instead of eight
            setattr(module, name, GELUTanh())
        elif not isinstance(child, nn.Linear | Conv1D):
            optimise_layers(child, device, precision)
        elif pack and type(child) in (nn.Linear, Conv1D):  # a subclass, such as Falcon's, has its own `forward`
            layer: Any = child
            weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
            setattr(module, name, packed.PackedLinear(weight, layer.bias, DTYPES[precision]))
        else:
            child.to(DTYPES[precision])


def _fuse_activations(body: nn.Module) -> None:
    """Fold each GELU into the packed linear layer before it."""
    for module in list(body.modules()):
        for layer_name, activation_name in FEED_FORWARD:
            layer = getattr(module, layer_name, None)
            activation = type(getattr(module, activation_name, None))
            if isinstance(layer, packed.PackedLinear) and activation in GELUS:
                layer.apply_gelu(GELUS[activation])
                setattr(module, activation_name, nn.Identity())


def _unpack_if_forward_fails(body: Any) -> None:
    """Restore plain linear layers if the model cannot run with packed ones.

    A few architectures use their layers' weights directly. fp32 is the last resort, so it has to work for them.
    """
    try:
        with torch.inference_mode():
            body(input_ids=torch.arange(4, 12).view(2, 4))
    except Exception:
        for name, layer in list(body.named_modules()):
            if isinstance(layer, packed.PackedLinear):
                body.set_submodule(name, layer.unpacked().requires_grad_(False))


def _with_autocast(forward: Callable[..., Any], device: torch.device, dtype: torch.dtype) -> Callable[..., Any]:
    @wraps(forward)
    def autocast_forward(*args: Any, **kwargs: Any) -> Any:
        with torch.autocast(device.type, dtype):
            output = forward(*args, **kwargs)
        output.last_hidden_state = output.last_hidden_state.float()
        return output

    return autocast_forward


def _in_fp32(forward: Callable[[torch.Tensor], torch.Tensor]) -> Callable[..., torch.Tensor]:
    def fp32_forward(hidden: torch.Tensor) -> torch.Tensor:
        with torch.autocast(hidden.device.type, enabled=False):
            return forward(hidden.float())

    return fp32_forward
