"""Giving workers only GPUs that have been seen to work."""

import logging

from evaluator.errors import InputError
from evaluator.sandbox import devices, nvml
from evaluator.sandbox.gpucheck import gpu_problems
from evaluator.sandbox.nvml import Gpu

logger = logging.getLogger(__name__)


def working_gpus(gpus: list[Gpu]) -> list[Gpu]:
    """Return those of `gpus` that work, and log why each other does not."""
    problems = gpu_problems(gpus)
    for problem in filter(None, [nvml.driver().problem, *problems.values()]):
        logger.warning("%s", problem)
    return [gpu for gpu in gpus if not problems[gpu]]


def proven_gpu(choice: str) -> Gpu | None:
    """Return the GPU that a worker's `--gpu` names, once it is seen to work.

    If it does not work, "auto" falls back on the CPU and any other choice fails.
    """
    gpu = devices.choose(choice)
    if choice == "auto":
        return next(iter(working_gpus([gpu] if gpu else [])), None)
    if gpu and (problem := gpu_problems([gpu])[gpu]):
        raise InputError(problem)
    return gpu
