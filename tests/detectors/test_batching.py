import threading

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from detectors.batching import Batcher


@given(st.lists(st.integers(1, 300), max_size=60), st.integers(0, 1000), st.integers(1, 2))
def test_each_item_is_run_once_within_the_budget_and_comes_back_in_order(lengths, budget, streams):
    batches = []

    def forward(batch):
        batches.append(batch)
        return torch.tensor(batch)

    assert Batcher(budget, streams).run(lengths, forward) == list(range(len(lengths)))
    assert sum(map(len, batches)) == len(lengths)
    assert all(len(batch) == 1 or len(batch) * max(lengths[i] for i in batch) <= budget for batch in batches)


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")]
)
def test_the_batch_is_halved_when_memory_runs_out(error):
    sizes = []

    def forward(batch):
        sizes.append(len(batch))
        if len(batch) > 4:
            raise error
        return torch.tensor(batch)

    assert Batcher(160).run([10] * 16, forward) == list(range(16))
    assert sizes == [16, 8, 4, 4, 4, 4]


@pytest.mark.parametrize(
    ("error", "raised"), [(torch.OutOfMemoryError(), MemoryError), (RuntimeError("bug"), RuntimeError)]
)
@pytest.mark.parametrize("streams", [1, 2])
def test_an_error_that_halving_cannot_cure_is_raised(error, raised, streams):
    def forward(batch):
        raise error

    with pytest.raises(raised):
        Batcher(40, streams).run([10] * 8, forward)


def test_batches_run_side_by_side_on_a_share_of_the_threads_unless_over_the_budget_or_last():
    pair, seen, threads = threading.Barrier(2, timeout=30), {}, torch.get_num_threads()

    def forward(batch):
        seen[batch[0]] = threading.current_thread() is threading.main_thread(), torch.get_num_threads()
        assert torch.is_inference_mode_enabled()
        if batch[0] in (3, 4):
            pair.wait()
        return torch.tensor(batch)

    assert Batcher(10, streams=2).run([30, 20, 10, 10, 10, 10], forward) == list(range(6))
    alone, together = (True, threads), (False, max(1, threads // 2))
    assert [seen[index] for index in range(6)] == [alone, alone, alone, together, together, alone]
    assert torch.get_num_threads() == threads


def test_texts_that_fit_in_memory_only_one_at_a_time_are_all_scored():
    def forward(batch):
        if threading.current_thread() is not threading.main_thread():
            raise MemoryError
        return torch.tensor(batch)

    assert Batcher(40, streams=2).run([10] * 16, forward) == list(range(16))
