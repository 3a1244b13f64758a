"""Linear layers that run on oneDNN."""

import os
from functools import cached_property
from typing import Any

import torch
from torch import nn

# oneDNN keeps a kernel for each shape that it meets, and nearly every batch has a new shape. Its two caches of 1,024
# would grow by a gigabyte over a long run, and are of no use beyond one batch.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "32")


def is_faster() -> bool:
    """On AMD's CPUs it multiplies fp32 twice as fast as torch's default with AVX-512, and a sixth slower without."""
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512" and _works()


def _works() -> bool:
    """Whether torch still has the private operators that are used here, and they still mean the same."""
    weight, bias, inputs = torch.arange(6.0).view(3, 2), torch.ones(3), torch.tensor([[1.0, -2.0], [0.5, 3.0]])
    try:
        return torch.allclose(PackedLinear(weight, bias, torch.float32)(inputs), inputs @ weight.T + bias)
    except (AttributeError, RuntimeError, TypeError):
        return False


class PackedLinear(nn.Module):
    """Its weights are put in oneDNN's layout once, rather than at every call. Gradients reach its inputs only."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().to(dtype).contiguous(), 1024)
        self.then: tuple[str, list[float], str] = ("none", [], "")
        self.bias = None if bias is None else bias.detach().to(dtype)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return (
            _WithGradient.apply(inputs, self)
            if inputs.requires_grad and self.then[0] == "none"
            else self.multiply(inputs)
        )

    def multiply(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs.to(self.weight.dtype), self.weight, self.bias, *self.then)

    def apply_gelu(self, approximation: str) -> None:
        """In the same pass as the product. The layer then gives no gradients."""
        self.then = ("gelu", [], approximation)

    def unpacked(self) -> nn.Linear:
        layer: Any = nn.Linear(1, 1, bias=False)
        layer.weight, layer.bias = (w if w is None else nn.Parameter(w.to_dense()) for w in (self.weight, self.bias))
        return layer

    @cached_property
    def transposed(self) -> Any:
        return PackedLinear(self.weight.to_dense().T, None, self.weight.dtype).multiply


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, layer: PackedLinear) -> torch.Tensor:
        context.layer = layer
        return layer.multiply(inputs)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.layer.transposed(gradients[0]), None
