"""Most classifiers read only their first token's last state, so most of the last layer's work is never used."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial

import torch
from torch import nn

# A layer has six linear maps or so, and two of them (keys and values) need every token.
LAST_LAYERS = 7


def layers_that_need_one_token(body: nn.Module, logits: Callable[[], torch.Tensor]) -> list[str]:
    """Found by trial rather than by name, so that it holds for any architecture.

    `logits` must come from texts that differ. Longformer puts tokens first and texts second, so there the shortcut
    would give every text the first one's keys, and be right for any one text.
    """
    linear = {name: each for name, each in body.named_modules() if type(each) is nn.Linear and "pooler" not in name}
    called: list[str] = []
    with torch.inference_mode():
        with ExitStack() as hooks:
            for name, layer in linear.items():
                hooks.enter_context(layer.register_forward_pre_hook(lambda *_, name=name: called.append(name)))
            expected = logits()
        found: list[str] = []
        for name in (name for name in called[-LAST_LAYERS:] if called.count(name) == 1):  # ALBERT shares its layers
            with suppress(RuntimeError, IndexError), run_on_first_token(body, [*found, name]):
                if torch.allclose(logits(), expected, rtol=1e-5, atol=1e-5 * expected.abs().max().item()):
                    found.append(name)
    return found


def run_on_first_token(body: nn.Module, names: Iterable[str]) -> ExitStack:
    """Until the returned stack is closed. The other tokens get the first one's output."""
    undo = ExitStack()
    for layer in map(body.get_submodule, names):
        layer.forward = partial(_on_first_token, layer.forward)
        undo.callback(delattr, layer, "forward")
    return undo


def _on_first_token(forward: Callable[[torch.Tensor], torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
    repeated = forward(inputs[:, :1]).expand(*inputs.shape[:-1], -1)
    # attention.py gains from a view. A GPU copies quickly, and its fused kernels are picky about strides.
    return repeated.contiguous() if repeated.is_cuda else repeated
