"""Proof that a detector can compute on a GPU. No worker claims one without it."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

from evaluator.errors import Failure, Reason
from evaluator.packages.workspace import Workspace
from evaluator.sandbox import child, devices, gpu_probe, nvml
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.nvml import Gpu
from evaluator.sandbox.process import Process
from evaluator.sandbox.selfcheck import sandbox_problem

SECONDS = 180
# By CUDA's major version: the oldest driver, and the lowest compute capability that torch is built for.
OLDEST_DRIVER = {12: 525, 13: 580}
LOWEST_CAPABILITY = {13: (7, 5)}
# torch 2.14 is the last to be built for CUDA 12, which older cards and drivers need.
LEGACY_TORCH = "2.14.0+cu126"
CURRENT_BUILD = "cu132"
# How a detector fails when it is the GPU that is broken.
MAY_BE_THE_GPU = (
    *(Reason.IMPORT_FAILED, Reason.LOAD_FAILED, Reason.UNFIT_MODEL, Reason.RAISED, Reason.NOT_FINITE),
    *(Reason.CRASHED, Reason.TIMEOUT, Reason.OUT_OF_MEMORY, Reason.GPU_FAILED),
)


def gpu_problem(gpu: Gpu, *, sandboxed: bool) -> str | None:
    """Why a detector cannot use `gpu`, or None if real kernels have just run on it."""
    built_for = None
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(gpu_probe.__file__, folder)
        confinement = Confinement("sandbox" if sandboxed else "plain", gpus=[gpu])
        process = None
        try:
            process = Process(Workspace(Path(folder), [Path(folder)]), confinement, is_own_code=True)
            built_for = int(_answer(process, "built_for"))
            if _answer(process, "agrees_with_cpu"):
                return None
            symptom = "Its results differ from the CPU's."
        except Failure as failure:
            symptom = failure.detail or f"{failure.reason.title}."
        finally:
            if process:
                process.close()
    cause = known_cause(gpu, built_for) or f"A test kernel failed{' in the sandbox' if sandboxed else ''}: {symptom}"
    return f"GPU {gpu.number} ({gpu.model}) cannot be used. {cause}"


def gpu_problems(gpus: list[Gpu]) -> dict[Gpu, str | None]:
    """Run kernels on each GPU, in the sandbox if there is one."""
    sandboxed = bool(gpus) and not sandbox_problem()
    with ThreadPoolExecutor(4) as pool:
        return dict(zip(gpus, pool.map(lambda gpu: gpu_problem(gpu, sandboxed=sandboxed), gpus), strict=True))


def known_cause(gpu: Gpu, built_for: int | None) -> str | None:
    """What the host shows to be wrong. `built_for` is torch's version of CUDA, if torch could be imported."""
    driver = nvml.driver()
    if built_for == 0:
        needs_legacy = driver.cuda < 13 or gpu.capability < LOWEST_CAPABILITY[13]
        current = f"{version('torch').partition('+')[0]}+{CURRENT_BUILD}"
        return f"torch is built without CUDA. Install: {_install_command(LEGACY_TORCH if needs_legacy else current)}"
    if built_for and gpu.capability < LOWEST_CAPABILITY.get(built_for, (0, 0)):
        return (
            f"torch is built for CUDA {built_for}, which dropped Volta (V100), Pascal and older cards. "
            f"Install its build for CUDA 12.6: {_install_command(LEGACY_TORCH)}"
        )
    if built_for and driver.cuda < built_for:
        needed = f"driver {OLDEST_DRIVER[built_for]} or later" if built_for in OLDEST_DRIVER else "a later driver"
        other_way = f", or install the build for CUDA 12.6: {_install_command(LEGACY_TORCH)}"
        return (
            f"torch is built for CUDA {built_for}, which needs {needed}, and this host has {driver.version}. "
            f"Update the driver{other_way if driver.cuda >= 12 else '.'}"
        )
    if devices.lacks_unified_memory_node():
        return f"/dev/{devices.UNIFIED_MEMORY_NODE} is missing. After each boot, run: sudo nvidia-modprobe -u -c 0"
    return None


def _answer(process: Process, function: str) -> float:
    request = {"do": "load", "entry": f"gpu_probe:{function}", "options": {}, "own": True}
    process.ask(request, len(child.DECLARATIONS), SECONDS)
    numbers, _ = process.ask({"do": "score", "texts": [""]}, 1, SECONDS)
    return float(numbers[0])


def _install_command(torch_version: str) -> str:
    build = torch_version.partition("+")[2]
    return f"python -m pip install torch=={torch_version} --index-url https://download.pytorch.org/whl/{build}"
