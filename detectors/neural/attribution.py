"""Integrated gradients over token embeddings."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import nn

from detectors.pretrained import Pretrained
from detectors.protocol import Evidence

INITIAL_POINTS = 9
MAX_POINTS = 256
# How far the attributions' sum may be from the change in score, as a share of that change. A change of nearly
# nothing counts as a tenth of the score's range along the path.
TOLERANCE = 0.02


class _Point(NamedTuple):
    """The score at one point of the path, and its derivative with respect to each token's progress along it."""

    score: float
    gradient: torch.Tensor


def integrated_gradients(
    score: Callable[[], torch.Tensor], embeddings: Iterable[nn.Module], ids: torch.Tensor, baseline_ids: torch.Tensor
) -> tuple[float, list[float]]:
    """Return the baseline's score, and each token's attribution of the change from there to the score of `ids`.

    `embeddings` are the layers that look the ids up. Most of the change usually happens in a short interval of the
    path, which evenly spaced points would miss. The error of each interval is known exactly, from the scores at its
    ends, so the worst one is halved until all are small.
    """

    def evaluate(alpha: float) -> _Point:
        alphas = torch.full(ids.shape, alpha, device=ids.device, requires_grad=True)

        def interpolate(embedding: nn.Module, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> torch.Tensor:
            looked_up = inputs[0]
            baseline = embedding.forward(_aligned(baseline_ids, ids, looked_up, looked_up)).detach()
            weights = _aligned(alphas, ids, looked_up, torch.ones(looked_up.shape, device=ids.device))
            return baseline + weights[..., None] * (output.detach() - baseline)

        with ExitStack() as hooks:
            for embedding in embeddings:
                hooks.enter_context(embedding.register_forward_hook(interpolate))
            value = score()[0]
        return _Point(value.item(), torch.autograd.grad(value, alphas)[0].flatten().double().cpu())

    points = {alpha: evaluate(alpha) for alpha in torch.linspace(0, 1, INITIAL_POINTS).tolist()}
    while True:
        trapezoids = []
        errors = {}
        for start, end in pairwise(sorted(points)):
            trapezoid = (end - start) * (points[start].gradient + points[end].gradient) / 2
            trapezoids.append(trapezoid)
            errors[start, end] = trapezoid.sum().item() - (points[end].score - points[start].score)
        worst = max(errors, key=lambda interval: abs(errors[interval]))
        midpoint = sum(worst) / 2
        has_converged = max(abs(sum(errors.values())), abs(errors[worst])) <= _allowed_error(points)
        if has_converged or midpoint in points or len(points) >= MAX_POINTS:
            return points[0].score, torch.stack(trapezoids).sum(0).tolist()
        points[midpoint] = evaluate(midpoint)


def _allowed_error(points: dict[float, _Point]) -> float:
    scores = [point.score for point in points.values()]
    change = abs(points[1].score - points[0].score)
    return TOLERANCE * max(change, (max(scores) - min(scores)) / 10) + 1e-6


def _aligned(values: torch.Tensor, ids: torch.Tensor, looked_up: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """Put a value for each of `ids` where the model looked that id up, and `others` elsewhere.

    Longformer pads its input to a whole window, and a decoder reads the text shifted right by one token.
    """
    shift = 0 if torch.equal(looked_up[:, : ids.shape[1]], ids) else 1
    kept = values[:, : looked_up.shape[1] - shift]
    return torch.cat([others[:, :shift], kept, others[:, shift + kept.shape[1] :]], 1)


def explain_tokens(
    encoder: Pretrained, text: str, score: Callable[[dict[str, torch.Tensor]], torch.Tensor]
) -> Evidence:
    """Attribute an encoder's score to the text's tokens. The baseline keeps the special tokens and pads the rest."""
    encoding = encoder.encode([text], return_offsets_mapping=True, return_special_tokens_mask=True)
    spans: list = encoding.pop("offset_mapping")[0]
    special_mask = encoding.pop("special_tokens_mask")[0]
    inputs = encoder.inputs(encoding, [0])
    ids = inputs["input_ids"]
    baseline_ids = ids.where(torch.tensor(special_mask, dtype=torch.bool, device=ids.device), encoder.pad_id or 0)
    body = encoder.model.base_model
    stacks = (body.encoder, body.decoder) if getattr(body.config, "is_encoder_decoder", False) else (body,)
    embeddings = {stack.get_input_embeddings() for stack in stacks}
    base, attributions = integrated_gradients(lambda: score(inputs), embeddings, ids, baseline_ids)
    parts = [
        (start, end, attribution, 0.0)
        for (start, end), attribution, is_special in zip(spans, attributions, special_mask, strict=True)
        if not is_special
    ]
    return Evidence(base, parts)
