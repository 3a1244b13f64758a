"""Linear layers that run on oneDNN."""

import os
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import nn

# oneDNN keeps a kernel for each shape that it meets, and nearly every batch has a new shape. Its two caches of 1,024
# would grow by a gigabyte over a long run, and are of no use beyond one batch.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "32")


def is_faster() -> bool:
    """Return whether packed layers beat torch's default on this CPU.

    On AMD's CPUs they multiply fp32 twice as fast with AVX-512, and a sixth slower without.
    """
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512" and _works()


def _works() -> bool:
    """Return whether torch still has the private operators that are used here, and they still mean the same."""
    weight = torch.arange(6.0).view(3, 2)
    bias = torch.ones(3)
    inputs = torch.tensor([[1.0, -2.0], [0.5, 3.0]])
    try:
        return torch.allclose(PackedLinear(weight, bias, torch.float32)(inputs), inputs @ weight.T + bias)
    except (AttributeError, RuntimeError, TypeError):
        return False


class _PostOp(NamedTuple):
    """The activation that oneDNN applies to a product as it computes it."""

    name: str
    scalars: list[float]
    algorithm: str


class PackedLinear(nn.Module):
    """A frozen linear layer whose weights are put in oneDNN's layout once, rather than at every call.

    Gradients reach its inputs only.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().to(dtype).contiguous(), 1024)
        self.post_op = _PostOp("none", scalars=[], algorithm="")
        self.bias = None if bias is None else bias.detach().to(dtype)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if inputs.requires_grad and self.post_op.name == "none":
            return _WithGradient.apply(inputs, self)
        return self.multiply(inputs)

    def multiply(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs.to(self.weight.dtype), self.weight, self.bias, *self.post_op)

    def apply_gelu(self, approximation: str) -> None:
        """Apply GELU in the same pass as the product from now on. The layer then gives no gradients."""
        self.post_op = _PostOp("gelu", scalars=[], algorithm=approximation)

    def unpacked(self) -> nn.Linear:
        """Return an ordinary linear layer with the same weights."""
        layer = nn.Linear(1, 1, bias=False)
        layer.weight = nn.Parameter(self.weight.to_dense())
        if self.bias is not None:
            layer.bias = nn.Parameter(self.bias.to_dense())
        return layer

    @cached_property
    def multiply_transposed(self) -> Any:
        return PackedLinear(self.weight.to_dense().T, None, self.weight.dtype).multiply


class _WithGradient(torch.autograd.Function):
    """Gives a packed layer the backward pass that oneDNN's operator lacks."""

    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, layer: PackedLinear) -> torch.Tensor:
        context.layer = layer
        return layer.multiply(inputs)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.layer.multiply_transposed(gradients[0]), None
