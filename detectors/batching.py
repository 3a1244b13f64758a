"""Batches of similar length under a token budget."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch

T = TypeVar("T")


class Batcher:
    """Runs a model over items, longest first, and halves its budget for good whenever memory runs out."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def run(self, lengths: Sequence[int], forward: Callable[[list[int]], torch.Tensor]) -> list[Any]:
        """Like `each`, for a number or a row of numbers per item."""
        # One copy from the device at the end, so that a GPU never waits between batches.
        return torch.stack(self.each(lengths, forward)).tolist() if lengths else []

    def each(self, lengths: Sequence[int], forward: Callable[[list[int]], Iterable[T]]) -> list[T]:
        """Call `forward` on batches of indices into `lengths`. Its outputs come back in the order of `lengths`."""
        order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        outputs: dict[int, T] = {}
        while len(outputs) < len(order):
            longest = lengths[order[len(outputs)]]
            batch = order[len(outputs) : len(outputs) + max(1, self.budget // longest)]
            try:
                with torch.inference_mode():
                    outputs |= dict(zip(batch, forward(batch), strict=True))
            except (MemoryError, RuntimeError) as error:
                if not _out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise MemoryError(f"One text of {longest} tokens does not fit in memory.") from error
                self.budget = len(batch) // 2 * longest
        return [outputs[index] for index in range(len(order))]


def pad(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> torch.Tensor:
    """Stack rows of token ids, padded on the right."""
    width = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows]).to(device, non_blocking=True)


def _out_of_memory(error: Exception) -> bool:
    # torch's CPU allocator has no exception type of its own.
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)
