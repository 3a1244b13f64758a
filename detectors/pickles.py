"""Reading pytorch_model.bin without trusting it.

torch's own restricted reader has twice let a crafted file run code (CVE-2025-32434 and CVE-2026-24747), since a pickle
could act on real tensors and their storage. Here it can build only dictionaries and inert records, in pure Python.
Tensors are made afterwards from the file's bytes, with their bounds checked.
"""

import io
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch

from detectors.protocol import UnfitModelError

DTYPES = {
    **{"FloatStorage": torch.float32, "HalfStorage": torch.float16, "BFloat16Storage": torch.bfloat16},
    **{"DoubleStorage": torch.float64, "LongStorage": torch.int64, "IntStorage": torch.int32},
    **{"ShortStorage": torch.int16, "CharStorage": torch.int8, "ByteStorage": torch.uint8, "BoolStorage": torch.bool},
}
MAX_PICKLE_BYTES = 2**24  # it describes the tensors, and holds none of their numbers


class Storage(NamedTuple):
    kind: str
    key: str


class View(NamedTuple):
    storage: Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle._Unpickler):
    """The standard library's Python implementation, so that no compiled code parses the file."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.storages: dict[str, Storage] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in DTYPES:
            return name
        # Each function is made afresh, since a pickle can set its attributes.
        allowed: dict[str, Callable[..., Any]] = {
            "collections.OrderedDict": lambda *items: OrderedDict(*items),
            "torch._utils._rebuild_tensor_v2": lambda *fields: View(*fields[:4]),
            "torch._utils._rebuild_parameter": lambda view, *rest: view,
        }
        if (function := allowed.get(f"{module}.{name}")) is None:
            raise UnfitModelError(f"Its pickled weights hold {module:.60}.{name:.60}, and may hold only tensors.")
        return function

    def persistent_load(self, described: Any) -> Storage:
        _, kind, key, *_ = described
        return self.storages.setdefault(key, Storage(kind, key))


def load(path: str | Path, **ignored: Any) -> dict[str, torch.Tensor]:
    """The tensors of a state dict that `torch.save` wrote, in either of its formats."""
    try:
        views, data = _read_zip(path) if zipfile.is_zipfile(path) else _read_legacy(path)
        return {str(name): _tensor(view, data[view.storage.key]) for name, view in views.items()}
    except (UnfitModelError, MemoryError):
        raise
    except Exception as error:
        raise UnfitModelError(f"{Path(path).name} is damaged, or is not a dictionary of tensors.") from error


def _read_zip(path: str | Path) -> tuple[dict[str, View], dict[str, bytearray]]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > 2 * Path(path).stat().st_size:
            raise UnfitModelError(f"{Path(path).name} is compressed, which `torch.save` never does.")
        root = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{root}/data.pkl") as file:
            views = (unpickler := _Unpickler(io.BytesIO(file.read(MAX_PICKLE_BYTES)))).load()
        return views, {key: bytearray(archive.read(f"{root}/data/{key}")) for key in unpickler.storages}


def _read_legacy(path: str | Path) -> tuple[dict[str, View], dict[str, bytearray]]:
    """Before torch 1.6: three pickles of header, the dictionary, the storages' keys, then each one's count and data."""
    with Path(path).open("rb") as file:
        start = io.BytesIO(file.read(MAX_PICKLE_BYTES))
        for _ in range(3):
            _Unpickler(start).load()
        views, keys = (unpickler := _Unpickler(start)).load(), _Unpickler(start).load()
        file.seek(start.tell())
        data = {}
        for key in keys:
            count = int.from_bytes(file.read(8), "little")
            size = count * DTYPES[unpickler.storages[key].kind].itemsize
            data[key] = bytearray(file.read(min(size, Path(path).stat().st_size)))
        return views, data


def _tensor(view: View, data: bytearray) -> torch.Tensor:
    dtype = DTYPES[view.storage.kind]
    flat = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
    last = view.offset + sum((size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True))
    if min((view.offset, *view.shape, *view.strides)) < 0 or (all(view.shape) and last >= len(flat)):
        raise ValueError("A tensor lies outside its storage.")
    return flat.as_strided(view.shape, view.strides, view.offset)
