"""Which processor a detector gets, and what its process needs in order to reach it."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from evaluator.errors import InputError
from evaluator.sandbox import nvml
from evaluator.sandbox.nvml import Gpu

CPUS = Path("/proc/cpuinfo")
UNIFIED_MEMORY_NODE = "nvidia-uvm"
# What CUDA opens besides a GPU's own files.
SHARED_NODES = ("nvidiactl", UNIFIED_MEMORY_NODE, "nvidia-uvm-tools")
VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> list[Gpu]:
    """The GPUs that this process's children may use."""
    if (wanted := os.environ.get(VISIBLE)) is None:
        return list(nvml.driver().gpus)
    return list(dict.fromkeys(gpu for name in wanted.split(",") if (gpu := _named(name.strip()))))


def choose(choice: str) -> Gpu | None:
    """The GPU that a worker's `--gpu` names: a number, a UUID, "first", "auto" for the first if any, or "none"."""
    gpu = next(iter(visible_gpus()), None) if choice in ("auto", "first") else _named(choice)
    if gpu is None and choice not in ("auto", "none"):
        listed = ", ".join(f"{each.number} ({each.model})" for each in nvml.driver().gpus) or "none"
        raise InputError(f"There is no GPU {choice!r:.60}. This host has: {listed}. {nvml.driver().problem}".strip())
    return gpu


def use_only(gpu: Gpu | None) -> None:
    """Confine this process's children to one GPU, or to the CPU."""
    os.environ[VISIBLE] = gpu.uuid if gpu else ""


def environment(gpus: list[Gpu]) -> dict[str, str]:
    """The variables that give a child these GPUs. It is told UUIDs, since a sandbox numbers its cards afresh."""
    if nvml.driver().gpus:
        return {VISIBLE: ",".join(gpu.uuid for gpu in gpus)}
    return {VISIBLE: os.environ[VISIBLE]} if VISIBLE in os.environ else {}


def nodes(gpus: list[Gpu]) -> list[Path]:
    """The device files that a sandbox needs for these GPUs."""
    if not gpus:
        return []
    if lacks_unified_memory_node() and (modprobe := shutil.which("nvidia-modprobe")):
        # After a boot, CUDA's first user makes the file with this setuid program, which no sandbox can run.
        subprocess.run([modprobe, "-u", "-c", "0"], capture_output=True)
    wanted = [*(node for gpu in gpus for node in gpu.nodes), *(nvml.DEVICES / name for name in SHARED_NODES)]
    return [node for node in dict.fromkeys(wanted) if node.exists()]


def lacks_unified_memory_node() -> bool:
    return not any((nvml.DEVICES / name).exists() for name in (UNIFIED_MEMORY_NODE, nvml.WSL_NODE))


def name(on_gpu: bool) -> str:
    if on_gpu:  # Detectboard's own detectors use the first
        return f"cuda: {next((gpu.model for gpu in visible_gpus()), 'GPU')}"
    model = re.search(r"^model name\s*:\s*(.+)", _cpus(), re.MULTILINE)
    return f"cpu: {model[1] if model else platform.machine()}"


def hardware_class() -> str:
    """Hosts of one class run a model in the same precision: GPUs of one model, or CPUs that agree on having bf16."""
    if visible_gpus():
        return name(on_gpu=True)
    return "cpu with bf16" if re.search(r"\b(avx512_bf16|amx_tile)\b", _cpus()) else "cpu"


def _named(wanted: str) -> Gpu | None:
    """As in CUDA, the start of a UUID will do, and the number of a partitioned card means its first instance."""
    for gpu in nvml.driver().gpus:
        is_its_uuid = wanted.startswith(("GPU-", "MIG-")) and gpu.uuid.startswith(wanted)
        if is_its_uuid or wanted in (gpu.number, gpu.number.partition(":")[0]):
            return gpu
    return None


def _cpus() -> str:
    return CPUS.read_text() if CPUS.exists() else ""
