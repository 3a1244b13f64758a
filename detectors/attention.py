"""Attention for bf16 on a CPU: two batched products around oneDNN's softmax, twice as fast as torch's fused kernel."""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import eager_mask, sdpa_mask

NAME = "onednn"
# It holds a length x length matrix for each head, so longer inputs keep the fused kernel.
MAX_KEYS = 1024
# What some architectures add to the formula.
EXTRAS = ("position_bias", "softcap", "s_aux")


def use_in(model: Any) -> None:
    """An architecture that cannot use the fused kernel has a formula of its own, and keeps it."""
    if getattr(model.config, "_attn_implementation", None) == "sdpa":
        model.set_attn_implementation(NAME)


def attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    scaling: float | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """Each tensor is text x head x token x width. Several query heads may share a key head."""
    mask, (texts, heads, tokens, width), (_, key_heads, keys, _) = attention_mask, query.shape, key.shape
    causal = getattr(module, "is_causal", True) if options.get("is_causal") is None else options["is_causal"]
    additive = not causal if mask is None else mask.is_floating_point()
    if keys > MAX_KEYS or not additive or any(options.get(name) is not None for name in EXTRAS):
        # The fused kernel is ten times slower on a query that is one token, repeated as a view.
        query = query.contiguous() if query.stride(2) == 0 else query
        return sdpa_attention_forward(module, query, key, value, mask, scaling=scaling, **options)
    if query.stride(2) == 0:  # the first token stands in for them all: see first_token.py
        query, mask = query[:, :, :1], mask if mask is None else mask[:, :, :1]
    scaled = query * (width**-0.5 if scaling is None else scaling)
    weights = (scaled.reshape(texts, key_heads, -1, width) @ key.mT).view(texts, heads, -1, keys)
    if mask is not None:
        weights += mask
    mixed = weights.to_mkldnn().softmax(-1).to_dense().view(texts, key_heads, -1, keys) @ value
    return mixed.view(texts, heads, -1, value.shape[-1]).transpose(1, 2).expand(-1, tokens, -1, -1).contiguous(), None


def _mask(**options: Any) -> torch.Tensor | None:
    if options["kv_length"] > MAX_KEYS:
        return sdpa_mask(**options)
    options["dtype"] = torch.bfloat16
    return eager_mask(**options)


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, _mask)
