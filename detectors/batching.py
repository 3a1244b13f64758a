"""Batches of similar length under a token budget."""

from collections.abc import Callable, Sequence

import torch


class Batcher:
    """Runs a model over items, longest first, and halves its budget for good whenever memory runs out."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def run(self, lengths: Sequence[int], forward: Callable[[list[int]], torch.Tensor]) -> list[float]:
        """Call `forward` on batches of indices into `lengths`. Its values come back in the order of `lengths`."""
        order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        outputs, start = [], 0
        while start < len(order):
            longest = lengths[order[start]]
            batch = order[start : start + max(1, self.budget // longest)]
            try:
                with torch.inference_mode():
                    outputs.append(forward(batch))
            except (MemoryError, RuntimeError) as error:
                if not _out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise MemoryError(f"One text of {longest} tokens does not fit in memory.") from error
                self.budget = len(batch) // 2 * longest
            else:
                start += len(batch)
        values = [0.0] * len(order)
        # One copy from the device at the end, so that a GPU never waits between batches.
        for index, value in zip(order, torch.cat(outputs).tolist() if outputs else [], strict=True):
            values[index] = value
        return values


def pad(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> torch.Tensor:
    """Stack rows of token ids, padded on the right."""
    width = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows]).to(device, non_blocking=True)


def _out_of_memory(error: Exception) -> bool:
    # torch's CPU allocator has no exception type of its own.
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)
