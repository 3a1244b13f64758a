"""Integrated gradients over token embeddings."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import pairwise

import torch
from torch import nn

from detectors.pretrained import Pretrained
from detectors.protocol import Evidence

FIRST_POINTS = 9
MAX_POINTS = 256
# How far the attributions' sum may be from the change in score, as a share of that change. A change of nearly
# nothing counts as a tenth of the score's range along the path.
TOLERANCE = 0.02


def integrated_gradients(
    score: Callable[[], torch.Tensor], tables: Iterable[nn.Module], ids: torch.Tensor, blank: torch.Tensor
) -> tuple[float, list[float]]:
    """The score of the `blank` ids, and each token's share of the way from there to the score of the text's `ids`.

    `tables` are the embeddings that look the ids up. Most of the change usually happens in a short stretch of the path,
    which evenly spaced points would miss. The error of each stretch is known exactly, from the scores at its ends, so
    the worst one is halved until all are small.
    """

    def at(share: float) -> tuple[float, torch.Tensor]:
        shares = torch.full(ids.shape, share, device=ids.device, requires_grad=True)

        def mix(table: nn.Module, looked_up: tuple[torch.Tensor, ...], own: torch.Tensor) -> torch.Tensor:
            start = table.forward(_aligned(blank, ids, looked_up[0], looked_up[0])).detach()
            weights = _aligned(shares, ids, looked_up[0], torch.ones(looked_up[0].shape, device=ids.device))
            return start + weights[..., None] * (own.detach() - start)

        with ExitStack() as hooks:
            for table in tables:
                hooks.enter_context(table.register_forward_hook(mix))
            value = score()[0]
        return value.item(), torch.autograd.grad(value, shares)[0].flatten().double().cpu()

    points = {share: at(share) for share in torch.linspace(0, 1, FIRST_POINTS).tolist()}
    while True:
        stretches = {(a, b): (b - a) * (points[a][1] + points[b][1]) / 2 for a, b in pairwise(sorted(points))}
        errors = {(a, b): parts.sum().item() - (points[b][0] - points[a][0]) for (a, b), parts in stretches.items()}
        worst = max(errors, key=lambda stretch: abs(errors[stretch]))
        values = [value for value, _ in points.values()]
        allowed = TOLERANCE * max(abs(points[1][0] - points[0][0]), (max(values) - min(values)) / 10) + 1e-6
        complete = max(abs(sum(errors.values())), abs(errors[worst])) <= allowed
        if (middle := sum(worst) / 2) in points or complete or len(points) >= MAX_POINTS:
            return points[0][0], torch.stack(list(stretches.values())).sum(0).tolist()
        points[middle] = at(middle)


def _aligned(values: torch.Tensor, ids: torch.Tensor, looked_up: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """Put a value for each of `ids` where the model looked that id up, and `others` elsewhere.

    Longformer pads its input to a whole window, and a decoder reads the text shifted right by one token.
    """
    first = 0 if torch.equal(looked_up[:, : ids.shape[1]], ids) else 1
    kept = values[:, : looked_up.shape[1] - first]
    return torch.cat([others[:, :first], kept, others[:, first + kept.shape[1] :]], 1)


def explain_tokens(
    encoder: Pretrained, text: str, score: Callable[[dict[str, torch.Tensor]], torch.Tensor]
) -> Evidence:
    """The blank text keeps the special tokens, and has padding in place of the rest."""
    encoding = encoder.encode([text], return_offsets_mapping=True, return_special_tokens_mask=True)
    spans: list = encoding.pop("offset_mapping")[0]
    special = encoding.pop("special_tokens_mask")[0]
    inputs = encoder.inputs(encoding, [0])
    ids = inputs["input_ids"]
    blank = ids.where(torch.tensor(special, dtype=torch.bool, device=ids.device), encoder.pad_id or 0)
    body = encoder.model.base_model
    parts = (body.encoder, body.decoder) if getattr(body.config, "is_encoder_decoder", False) else (body,)
    tables = {part.get_input_embeddings() for part in parts}
    base, shares = integrated_gradients(lambda: score(inputs), tables, ids, blank)
    return Evidence(base, [(a, b, s, 0) for (a, b), s, skip in zip(spans, shares, special, strict=True) if not skip])
