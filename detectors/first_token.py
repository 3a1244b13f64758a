"""Running a classifier's last layers on the first token alone.

Most classifiers read only that token's last state, so most of the last layer's work is never used.
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial

import torch
from torch import nn

# A layer has six linear maps or so, and two of them (keys and values) need every token.
LAST_LAYERS = 7


def layers_that_need_one_token(body: nn.Module, logits: Callable[[], torch.Tensor]) -> list[str]:
    """Return the names of the linear layers that can run on the first token alone without changing `logits()`.

    They are found by trial rather than by name, so that it holds for any architecture. `logits` must come from texts
    that differ. Longformer puts tokens first and texts second, so there every text would get the first text's keys,
    which identical texts would not show.
    """
    linear = {name: layer for name, layer in body.named_modules() if type(layer) is nn.Linear and "pooler" not in name}
    called: list[str] = []
    with torch.inference_mode():
        with ExitStack() as hooks:
            for name, layer in linear.items():
                hooks.enter_context(layer.register_forward_pre_hook(lambda *_, name=name: called.append(name)))
            expected = logits()
        candidates = [name for name in called[-LAST_LAYERS:] if called.count(name) == 1]  # ALBERT shares its layers
        accepted: list[str] = []
        for name in candidates:
            with suppress(RuntimeError, IndexError), run_on_first_token(body, [*accepted, name]):
                if torch.allclose(logits(), expected, rtol=1e-5, atol=1e-5 * expected.abs().max().item()):
                    accepted.append(name)
    return accepted


def run_on_first_token(body: nn.Module, names: Iterable[str]) -> ExitStack:
    """Make the named layers compute the first token only, and repeat its output for the other tokens.

    Closing the returned stack undoes it.
    """
    undo = ExitStack()
    for layer in map(body.get_submodule, names):
        layer.forward = partial(_on_first_token, layer.forward)
        undo.callback(delattr, layer, "forward")
    return undo


def _on_first_token(forward: Callable[[torch.Tensor], torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
    repeated = forward(inputs[:, :1]).expand(*inputs.shape[:-1], -1)
    # attention.py gains from a view. A GPU copies quickly, and its fused kernels are picky about strides.
    return repeated.contiguous() if repeated.is_cuda else repeated
