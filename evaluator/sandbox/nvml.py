"""The host's NVIDIA GPUs, as the driver's management library lists them. It does not initialise CUDA."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pynvml

DEVICES = Path("/dev")
# Lines such as "gpu0/gi1/ci0/access 13", which give the number of the device file that opens a MIG instance.
MIG_MINORS = Path("/proc/driver/nvidia-caps/mig-minors")
WSL_NODE = "dxg"


class Gpu(NamedTuple):
    """A card, or a MIG instance of one. `number` is nvidia-smi's, and "0:1" for card 0's instance 1."""

    number: str
    uuid: str
    model: str
    memory_bytes: int
    capability: tuple[int, int]
    nodes: tuple[Path, ...]


class Driver(NamedTuple):
    """`cuda` is the latest major version of CUDA that it runs. `problem` says why a GPU may be missing from `gpus`."""

    version: str = ""
    cuda: int = 0
    gpus: tuple[Gpu, ...] = ()
    problem: str = ""


@cache
def driver() -> Driver:
    """Ask NVML for the driver and its GPUs. A host without either gets an empty answer."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        is_absent = error.value == pynvml.NVML_ERROR_LIBRARY_NOT_FOUND and not (DEVICES / "nvidiactl").exists()
        return Driver(problem="" if is_absent else f"NVIDIA's driver does not answer ({error}). Try nvidia-smi.")
    try:
        gpus, problem = list[Gpu](), ""
        for index in range(pynvml.nvmlDeviceGetCount()):
            try:
                gpus += _gpus_on_card(index)
            except pynvml.NVMLError as error:
                if error.value != pynvml.NVML_ERROR_NO_PERMISSION:  # a container may be given only some of the cards
                    problem = f"GPU {index} does not answer ({error}). Try nvidia-smi."
        cuda = pynvml.nvmlSystemGetCudaDriverVersion() // 1000
        return Driver(pynvml.nvmlSystemGetDriverVersion(), cuda, tuple(gpus), problem)
    finally:
        pynvml.nvmlShutdown()


def _gpus_on_card(index: int) -> Iterator[Gpu]:
    card = pynvml.nvmlDeviceGetHandleByIndex(index)
    capability = pynvml.nvmlDeviceGetCudaComputeCapability(card)
    if (DEVICES / WSL_NODE).exists():  # WSL 2 has one file for all cards, and no minor numbers
        yield _described(card, str(index), capability, [DEVICES / WSL_NODE])
        return
    minor = pynvml.nvmlDeviceGetMinorNumber(card)
    node = DEVICES / f"nvidia{minor}"
    if not _is_partitioned(card):
        yield _described(card, str(index), capability, [node])
        return
    for slot in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(card)):
        with suppress(pynvml.NVMLError_NotFound):
            instance = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(card, slot)
            yield _described(instance, f"{index}:{slot}", capability, [node, *_mig_nodes(minor, instance)])


def _described(handle: Any, number: str, capability: tuple[int, int], nodes: list[Path]) -> Gpu:
    memory_bytes = 0  # unknown: a card that shares the host's memory reports none
    with suppress(pynvml.NVMLError_NotSupported):
        memory_bytes = pynvml.nvmlDeviceGetMemoryInfo(handle).total
    uuid, model = pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle)
    return Gpu(number, uuid, model, memory_bytes, capability, tuple(nodes))


def _is_partitioned(card: Any) -> bool:
    try:
        return bool(pynvml.nvmlDeviceGetMigMode(card)[0] == pynvml.NVML_DEVICE_MIG_ENABLE)
    except pynvml.NVMLError_NotSupported:
        return False


def _mig_nodes(card_minor: int, instance: Any) -> list[Path]:
    gpu_instance = f"gpu{card_minor}/gi{pynvml.nvmlDeviceGetGpuInstanceId(instance)}"
    compute_instance = f"{gpu_instance}/ci{pynvml.nvmlDeviceGetComputeInstanceId(instance)}"
    listed = MIG_MINORS.read_text().splitlines() if MIG_MINORS.exists() else []
    return [
        DEVICES / "nvidia-caps" / f"nvidia-cap{minor}"
        for capability, minor in map(str.split, listed)
        if capability in (f"{gpu_instance}/access", f"{compute_instance}/access")
    ]
