"""What a detector's process may use, and the check that it has used no more."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from evaluator.errors import Failure, Reason
from evaluator.sandbox import memory


@dataclass(frozen=True)
class Limits:
    load_seconds: float = 600
    call_seconds: float = 600
    memory_bytes: float = field(default_factory=lambda: psutil.virtual_memory().total * 0.6)
    scratch_bytes: int = 2**30
    processes: float = 64
    # Threads across all of its processes. Numerical libraries each start one per core.
    threads: int = field(default_factory=lambda: 512 + 8 * (psutil.cpu_count() or 1))
    output_bytes: float = 2**24  # for loading, and for each call


# For a user's own detector on their own machine.
UNLIMITED = Limits(math.inf, math.inf, math.inf, processes=math.inf, output_bytes=math.inf)


def check_usage(root: psutil.Process, limits: Limits) -> None:
    """Raise if a process and its descendants are over a limit.

    Usage is watched rather than capped because CUDA cannot start under an address-space limit, hosts may lack
    cgroups, and the kernel does not limit root's processes.
    """
    with suppress(psutil.Error):  # one of them has just ended; the next look will do
        family = [root, *root.children(recursive=True)]
        if len(family) > limits.processes:
            raise Failure(Reason.TOO_MANY_PROCESSES, f"The limit is {limits.processes} processes.")
        if math.isfinite(limits.processes) and _threads(family) > limits.threads:
            raise Failure(Reason.TOO_MANY_PROCESSES, f"The limit is {limits.threads} threads.")
        if memory.exceeds(family, limits.memory_bytes):
            raise Failure(Reason.OUT_OF_MEMORY, f"The limit is {limits.memory_bytes / 1e9:.1f} GB.")


def _threads(family: list[psutil.Process]) -> int:
    total = 0
    for process in family:
        with suppress(psutil.NoSuchProcess):
            total += process.num_threads()
    return total
