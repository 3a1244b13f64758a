"""The host's processors, read from the kernel, since only a detector's own process may initialise CUDA."""

import os
import platform
import re
from pathlib import Path
from typing import NamedTuple

from evaluator.errors import InputError

DRIVER, DEVICES, CPUS = Path("/proc/driver/nvidia/gpus"), Path("/dev"), Path("/proc/cpuinfo")
# What CUDA opens besides a GPU's own node.
SHARED_NODES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")
VISIBLE = "CUDA_VISIBLE_DEVICES"


class Gpu(NamedTuple):
    uuid: str
    model: str
    node: Path


def all_gpus() -> list[Gpu]:
    """In the order of their buses, as nvidia-smi numbers them. A container has nodes only for those it was given."""
    found = []
    for file in sorted(DRIVER.glob("*/information")):
        fields = dict(re.findall(r"^([\w ]+):\s*(.+?)\s*$", file.read_text(), re.MULTILINE))
        if (node := DEVICES / f"nvidia{fields.get('Device Minor')}").exists():
            found.append(Gpu(fields.get("GPU UUID", ""), fields.get("Model", "GPU"), node))
    return found


def visible_gpus() -> list[Gpu]:
    if (wanted := os.environ.get(VISIBLE)) is None:
        return all_gpus()
    return [gpu for name in wanted.split(",") if (gpu := _named(name.strip()))]


def use_only(choice: str) -> None:
    """Confine this process's children to one GPU (a number, a UUID, or "auto" for the first) or to "none"."""
    gpu = next(iter(visible_gpus()), None) if choice == "auto" else _named(choice)
    if gpu is None and choice not in ("auto", "none"):
        listed = ", ".join(f"{number} ({each.model})" for number, each in enumerate(all_gpus())) or "none"
        raise InputError(f"There is no GPU {choice!r:.60}. This host has: {listed}.")
    os.environ[VISIBLE] = gpu.uuid if gpu else ""


def nodes() -> list[Path]:
    """The device files that a sandbox is shown."""
    own = [gpu.node for gpu in visible_gpus()]
    return own + [DEVICES / name for name in SHARED_NODES if own and (DEVICES / name).exists()]


def name(on_gpu: bool) -> str:
    if on_gpu:
        return f"cuda: {', '.join(dict.fromkeys(gpu.model for gpu in visible_gpus())) or 'GPU'}"
    found = re.search(r"^model name\s*:\s*(.+)", _cpus(), re.MULTILINE)
    return f"cpu: {found[1] if found else platform.machine()}"


def hardware_class() -> str:
    """Hosts of one class run a model in the same precision: GPUs of one model, or CPUs that agree on having bf16."""
    if visible_gpus():
        return name(on_gpu=True)
    return "cpu with bf16" if re.search(r"\b(avx512_bf16|amx_tile)\b", _cpus()) else "cpu"


def _named(wanted: str) -> Gpu | None:
    matches = (
        g for n, g in enumerate(all_gpus()) if wanted == str(n) or (wanted[:4] == "GPU-" and g.uuid.startswith(wanted))
    )
    return next(matches, None)


def _cpus() -> str:
    return CPUS.read_text() if CPUS.exists() else ""
