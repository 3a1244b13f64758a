"""Giving workers only GPUs that have been seen to work."""

import logging
from concurrent.futures import ThreadPoolExecutor

from evaluator.errors import InputError
from evaluator.sandbox import devices, nvml
from evaluator.sandbox.gpucheck import gpu_problem
from evaluator.sandbox.nvml import Gpu
from evaluator.sandbox.selfcheck import sandbox_problem

logger = logging.getLogger(__name__)


def problems_of(gpus: list[Gpu]) -> dict[Gpu, str | None]:
    """Run kernels on each GPU, in the sandbox if there is one."""
    sandboxed = bool(gpus) and not sandbox_problem()
    with ThreadPoolExecutor(4) as pool:
        return dict(zip(gpus, pool.map(lambda gpu: gpu_problem(gpu, sandboxed=sandboxed), gpus), strict=True))


def working_gpus(gpus: list[Gpu]) -> list[Gpu]:
    """Those of `gpus` that work. The log says why each other does not."""
    problems = problems_of(gpus)
    for problem in filter(None, [nvml.driver().problem, *problems.values()]):
        logger.warning("%s", problem)
    return [gpu for gpu in gpus if not problems[gpu]]


def proven_gpu(choice: str) -> Gpu | None:
    """The GPU for a worker's `--gpu`. If it does not work, "auto" falls back on the CPU and any other choice fails."""
    gpu = devices.choose(choice)
    if choice == "auto":
        return next(iter(working_gpus([gpu] if gpu else [])), None)
    if gpu and (problem := problems_of([gpu])[gpu]):
        raise InputError(problem)
    return gpu
