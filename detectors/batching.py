"""Batches of similar length under a token budget."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import torch


class Batcher:
    """Runs a model over items, longest first, and halves its budget for good whenever memory runs out.

    `streams` batches run at once, each in a thread of its own.
    """

    def __init__(self, budget: int, streams: int = 1) -> None:
        self.budget = budget
        self.streams = streams

    def run(self, lengths: Sequence[int], forward: Callable[[list[int]], torch.Tensor]) -> list[Any]:
        """Call `forward` as `each` does, and return its number or row of numbers for each item as Python values."""
        # One copy from the device at the end, so that a GPU never waits between batches.
        return torch.stack(self.each(lengths, forward)).tolist() if lengths else []

    def each[T](self, lengths: Sequence[int], forward: Callable[[list[int]], Iterable[T]]) -> list[T]:
        """Call `forward` on batches of indices into `lengths`. Its outputs come back in the order of `lengths`."""
        order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        outputs: dict[int, T] = {}
        while len(outputs) < len(order):
            batches = list(self._batches(order[len(outputs) :], lengths))
            concurrent = self._concurrent_batches(batches, lengths)
            try:
                with closing(_run_batches(forward, batches, concurrent, self.streams)) as results:
                    for batch in batches:
                        outputs |= dict(zip(batch, next(results), strict=True))
            except (MemoryError, RuntimeError) as error:
                if not _out_of_memory(error):
                    raise
                longest = lengths[batch[0]]
                if len(batch) == 1 and (self.streams == 1 or longest > self.budget):
                    raise MemoryError(f"One text of {longest} tokens does not fit in memory.") from error
                self.budget = len(batch) // 2 * longest
        return [outputs[index] for index in range(len(order))]

    def _batches(self, order: list[int], lengths: Sequence[int]) -> Iterator[list[int]]:
        """Split indices, which come longest first, into batches that fit the budget once they are padded."""
        start = 0
        while start < len(order):
            size = max(1, self.budget // lengths[order[start]])
            yield order[start : start + size]
            start += size

    def _concurrent_batches(self, batches: list[list[int]], lengths: Sequence[int]) -> slice:
        """Return the stretch of batches that may run side by side.

        A text over the budget runs alone, since two might not fit in memory. So do an odd batch out and the last one,
        which is seldom full and would leave its cores idle.
        """
        alone = sum(lengths[batch[0]] > self.budget for batch in batches[:-1])
        alone += (len(batches) - 1 - alone) % self.streams
        return slice(alone, -1)


def _run_batches[T](
    forward: Callable[[list[int]], T], batches: list[list[int]], concurrent: slice, streams: int
) -> Generator[T]:
    """Yield each batch's output in order. The `concurrent` ones run `streams` at a time, and share torch's threads."""
    forward = torch.inference_mode()(forward)
    threads = torch.get_num_threads()
    if streams == 1:
        yield from map(forward, batches)
        return
    yield from map(forward, batches[: concurrent.start])
    try:
        with ThreadPoolExecutor(streams, initializer=_set_thread_count, initargs=(max(1, threads // streams),)) as pool:
            yield from pool.map(forward, batches[concurrent])
    finally:
        torch.set_num_threads(threads)
    yield from map(forward, batches[concurrent.stop :])


def _set_thread_count(count: int) -> None:
    torch.get_num_threads()  # a thread's first call resets its count to the process's
    torch.set_num_threads(count)


def pad(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> torch.Tensor:
    """Stack rows of token ids, padded on the right."""
    width = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows]).to(device, non_blocking=True)


def _out_of_memory(error: Exception) -> bool:
    # torch's CPU allocator has no exception type of its own.
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)
