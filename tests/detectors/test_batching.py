import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from detectors.batching import Batcher


@given(st.lists(st.integers(1, 300), max_size=60), st.integers(0, 1000))
def test_each_item_is_run_once_within_the_budget_and_comes_back_in_order(lengths, budget):
    batches = []

    def forward(batch):
        batches.append(batch)
        return torch.tensor(batch)

    assert Batcher(budget).run(lengths, forward) == list(range(len(lengths)))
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
def test_an_error_that_halving_cannot_cure_is_raised(error, raised):
    def forward(batch):
        raise error

    with pytest.raises(raised):
        Batcher(100).run([10] * 8, forward)
