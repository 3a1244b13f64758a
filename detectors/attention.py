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
EXTRA_TERMS = ("position_bias", "softcap", "s_aux")


def use_in(model: Any) -> None:
    """Switch a model to this attention. An architecture that cannot use the fused kernel keeps its own formula."""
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
    """Compute scaled dot-product attention, or hand over to the fused kernel where this formula does not apply.

    Each tensor is batch x head x token x head size. Several query heads may share a key head.
    """
    mask = attention_mask
    batch_size, heads, tokens, head_size = query.shape
    _, key_heads, keys, _ = key.shape
    is_causal = getattr(module, "is_causal", True) if options.get("is_causal") is None else options["is_causal"]
    is_mask_additive = not is_causal if mask is None else mask.is_floating_point()
    repeats_first_token = query.stride(2) == 0  # see first_token.py
    if keys > MAX_KEYS or not is_mask_additive or any(options.get(name) is not None for name in EXTRA_TERMS):
        if repeats_first_token:  # the fused kernel is ten times slower on such a view
            query = query.contiguous()
        return sdpa_attention_forward(module, query, key, value, mask, scaling=scaling, **options)
    if repeats_first_token:
        query = query[:, :, :1]
        if mask is not None:
            mask = mask[:, :, :1]
    scaled = query * (head_size**-0.5 if scaling is None else scaling)
    scores = (scaled.reshape(batch_size, key_heads, -1, head_size) @ key.mT).view(batch_size, heads, -1, keys)
    if mask is not None:
        scores += mask
    weights = scores.to_mkldnn().softmax(-1).to_dense().view(batch_size, key_heads, -1, keys)
    output = (weights @ value).view(batch_size, heads, -1, value.shape[-1])
    return output.transpose(1, 2).expand(-1, tokens, -1, -1).contiguous(), None


def _mask(**options: Any) -> torch.Tensor | None:
    """Build the kind of mask that `attend` will need for inputs of this length."""
    if options["kv_length"] > MAX_KEYS:
        return sdpa_mask(**options)
    options["dtype"] = torch.bfloat16
    return eager_mask(**options)


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, _mask)
