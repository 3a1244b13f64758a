"""A stand-in for a GPU, so that the CUDA route runs on a CPU.

Tensors that are sent to "cuda" stay where they are, but say that they are there. As on a real GPU, an operation that
mixes them with others is refused, and so is turning one into an array. `nvml` stands in for the driver's library.
"""

from contextlib import contextmanager
from unittest.mock import patch

import pynvml
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
Tensor = torch.Tensor
# These may mix devices on a real GPU too.
MIXING = (Tensor.copy_, Tensor.data.__set__, torch._has_compatible_shallow_copy_type)
INDEXING = (Tensor.__getitem__, Tensor.__setitem__)


def is_there(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def sent(result):
    for tensor in tree_leaves(result):
        if isinstance(tensor, Tensor):
            tensor.untyped_storage().on_gpu = True
    return result


def is_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class StandIn(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.operations = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func is torch.device or func is torch._C._nn._parse_to:
            return func(*args, **kwargs)
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        if func in (Tensor.to, Tensor.cpu, Tensor.cuda):
            return self.move(func, args[0], args[1:], kwargs)
        if kwargs.get("device") is not None:
            result = func(*args, **kwargs | {"device": CPU} if is_cuda(kwargs["device"]) else kwargs)
            return sent(result) if is_cuda(kwargs["device"]) else result
        if not any(map(is_there, tensors)):
            return func(*args, **kwargs)
        answers = {Tensor.device.__get__: CUDA, Tensor.is_cuda.__get__: True, Tensor.is_cpu.__get__: False}
        if func in answers:
            return answers[func]
        if func in (Tensor.numpy, Tensor.__array__):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if func in MIXING:
            return func(*args, **kwargs)
        checked = [args[0], *args[2:]] if func in INDEXING and is_there(args[0]) else tensors
        if any(isinstance(each, Tensor) and each.ndim and not is_there(each) for each in checked):
            raise RuntimeError(f"Expected all tensors to be on the same device, but found cuda:0 and cpu in {func}")
        self.operations += 1
        return sent(func(*args, **kwargs))

    def move(self, func, tensor, args, kwargs):
        if func is Tensor.to:
            others = [each for each in (*args, *kwargs.values()) if isinstance(each, str | torch.device | Tensor)]
            target = others[0] if others else tensor
            to_gpu = is_there(target) if isinstance(target, Tensor) else is_cuda(target)
            args, kwargs = tree_map(lambda each: CPU if is_cuda(each) else each, (args, kwargs))
            result = tensor.to(*args, **kwargs)
        else:
            result, to_gpu = tensor, func is Tensor.cuda
        if to_gpu != is_there(tensor):
            result = result.clone()
        return sent(result) if to_gpu else result


class Autocast(torch.autocast):
    def __init__(self, device_type, *args, **kwargs):
        super().__init__("cpu", *args, **kwargs)


@contextmanager
def gpu(*, bf16=True):
    """torch finds one GPU, which has bf16 or, like a T4, lacks it."""
    is_autocast_enabled = torch.is_autocast_enabled
    with (
        patch.multiple(
            torch.cuda,
            is_available=lambda: True,
            is_bf16_supported=lambda including_emulation=True: bf16,
            is_current_stream_capturing=lambda: False,
        ),
        patch.object(torch.accelerator, "current_accelerator", lambda **_: None),  # optimisers would ask for its stream
        patch.multiple(torch, autocast=Autocast, is_autocast_enabled=lambda *_: is_autocast_enabled("cpu")),
        StandIn() as mode,
    ):
        yield mode


class Nvml:
    """What libnvidia-ml answers through the real binding. Each card is a dictionary, and so is each MIG instance."""

    def __init__(self, cards, driver="580.65.06", cuda=13000):
        self.cards, self.driver, self.cuda, self.handles = cards, driver, cuda, []

    def __getattr__(self, name):
        method = getattr(type(self), name.removeprefix("nvml").partition("_v")[0])
        return lambda *args: method(self, *(getattr(each, "_obj", each) for each in args)) or pynvml.NVML_SUCCESS

    def give(self, device, handle):
        handle.contents = pynvml.struct_c_nvmlDevice_t()
        self.handles.append((handle, device))

    def field(self, handle, name, out):
        device = next(device for known, device in self.handles if known is handle)
        if name not in device:
            return pynvml.NVML_ERROR_NOT_SUPPORTED
        if callable(out):
            return out(device[name])
        out.value = device[name].encode() if isinstance(device[name], str) else device[name]
        return None

    def InitWithFlags(self, flags):
        return None if self.driver else pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH

    def Shutdown(self):
        pass

    def SystemGetDriverVersion(self, out, size):
        out.value = self.driver.encode()

    def SystemGetCudaDriverVersion(self, out):
        out.value = self.cuda

    def DeviceGetCount(self, out):
        out.value = len(self.cards)

    def DeviceGetHandleByIndex(self, index, out):
        return self.cards[index.value].get("error") or self.give(self.cards[index.value], out)

    def DeviceGetUUID(self, handle, out, size):
        return self.field(handle, "uuid", out)

    def DeviceGetName(self, handle, out, size):
        return self.field(handle, "model", out)

    def DeviceGetMinorNumber(self, handle, out):
        return self.field(handle, "minor", out)

    def DeviceGetMemoryInfo(self, handle, out):
        return self.field(handle, "memory", lambda total: setattr(out, "total", total))

    def DeviceGetCudaComputeCapability(self, handle, major, minor):
        return self.field(handle, "major", major)

    def DeviceGetMigMode(self, handle, current, pending):
        return self.field(handle, "instances", lambda instances: setattr(current, "value", 1))

    def DeviceGetMaxMigDeviceCount(self, handle, out):
        out.value = 7

    def DeviceGetMigDeviceHandleByIndex(self, handle, index, out):
        def find(instances):
            return self.give(instances[index.value], out) if index.value in instances else pynvml.NVML_ERROR_NOT_FOUND

        return self.field(handle, "instances", find)

    def DeviceGetGpuInstanceId(self, handle, out):
        return self.field(handle, "gi", out)

    def DeviceGetComputeInstanceId(self, handle, out):
        out.value = 0


def card(uuid, minor, model="NVIDIA L4", **fields):
    return {"uuid": uuid, "minor": minor, "model": model, "major": 8, "memory": 24 * 10**9} | fields
