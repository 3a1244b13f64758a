"""Reading pytorch_model.bin without trusting it.

torch's own restricted reader has twice let a crafted file run code (CVE-2025-32434 and CVE-2026-24747), since a pickle
could act on real tensors and their storage. Here it can build only dictionaries and inert records, in pure Python.
Tensors are made afterwards from the file's bytes, with their bounds checked.

The file is mapped copy-on-write, as safetensors are, so that its weights do not count against a limit on memory.
"""

import io
import mmap
import pickle
import struct
import zipfile
import zlib
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch

from detectors.damage import refuse_lfs_pointer
from detectors.protocol import UnfitModelError

DTYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}
MAX_PICKLE_BYTES = 2**24  # it describes the tensors, and holds none of their numbers
# The fixed part of a zip member's local header. It ends with the lengths of the name and the padding that follow it.
ZIP_LOCAL_HEADER = struct.Struct("<26xHH")
LEGACY_HEADER_PICKLES = 3
LEGACY_COUNT_BYTES = 8


class Storage(NamedTuple):
    """A flat array in the file: its type, as a key of `DTYPES`, and its name there."""

    kind: str
    key: str


class View(NamedTuple):
    """Where a tensor's elements lie in a storage."""

    storage: Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle._Unpickler):
    """Builds only dictionaries, `Storage`s and `View`s.

    It extends the standard library's Python implementation, so that no compiled code parses the file.
    """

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

    def persistent_load(self, persistent_id: Any) -> Storage:
        _, kind, key, *_ = persistent_id
        return self.storages.setdefault(key, Storage(kind, key))


def load(path: str | Path, **ignored: object) -> dict[str, torch.Tensor]:
    """Return the tensors of a state dict that `torch.save` wrote, in either of its formats."""
    path = Path(path)
    try:
        refuse_lfs_pointer(path)
        with path.open("rb") as file:
            mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        views, buffers = _read_zip(path, mapped) if zipfile.is_zipfile(path) else _read_legacy(mapped)
        return {str(name): _tensor(view, buffers[view.storage.key]) for name, view in views.items()}
    except (UnfitModelError, MemoryError):
        raise
    except Exception as error:
        raise UnfitModelError(f"{path.name} is damaged, or is not a dictionary of tensors.") from error


def _read_zip(path: Path, mapped: memoryview) -> tuple[dict[str, View], dict[str, memoryview]]:
    """Read the current format: an archive with the pickled dictionary and one member for each storage."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > 2 * len(mapped):
            raise UnfitModelError(f"{path.name} is compressed, which `torch.save` never does.")
        root = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{root}/data.pkl") as file:
            unpickler = _Unpickler(io.BytesIO(file.read(MAX_PICKLE_BYTES)))
        views = unpickler.load()
        buffers = {}
        for key, storage in unpickler.storages.items():
            member = archive.getinfo(f"{root}/data/{key}")
            if member.compress_type == zipfile.ZIP_STORED:
                buffers[key] = _stored_member(mapped, member, DTYPES[storage.kind])
            else:  # another tool has packed the archive again
                buffers[key] = memoryview(bytearray(archive.read(member)))
        return views, buffers


def _stored_member(mapped: memoryview, member: zipfile.ZipInfo, dtype: torch.dtype) -> memoryview:
    name_bytes, padding_bytes = ZIP_LOCAL_HEADER.unpack_from(mapped, member.header_offset)
    start = member.header_offset + ZIP_LOCAL_HEADER.size + name_bytes + padding_bytes
    buffer = _aligned_slice(mapped, start, member.file_size, dtype)
    if zlib.crc32(buffer) != member.CRC:
        raise ValueError("A storage does not match its checksum.")
    return buffer


def _read_legacy(mapped: memoryview) -> tuple[dict[str, View], dict[str, memoryview]]:
    """Read the format from before torch 1.6.

    It has three pickles of header, the dictionary, the storages' keys, and then each storage's count and data.
    """
    pickled = io.BytesIO(mapped[:MAX_PICKLE_BYTES])
    for _ in range(LEGACY_HEADER_PICKLES):
        _Unpickler(pickled).load()
    unpickler = _Unpickler(pickled)
    views = unpickler.load()
    keys = _Unpickler(pickled).load()
    position = pickled.tell()
    buffers = {}
    for key in keys:
        dtype = DTYPES[unpickler.storages[key].kind]
        start = position + LEGACY_COUNT_BYTES
        size = int.from_bytes(mapped[position:start], "little") * dtype.itemsize
        buffers[key] = _aligned_slice(mapped, start, size, dtype)
        position = start + size
    return views, buffers


def _aligned_slice(mapped: memoryview, start: int, size: int, dtype: torch.dtype) -> memoryview:
    """Return part of the file. It is copied only if it is misaligned for `dtype`, which torch's kernels rule out."""
    if start < 0 or start + size > len(mapped):
        raise ValueError("A storage lies outside the file.")
    buffer = mapped[start : start + size]
    return memoryview(bytearray(buffer)) if start % dtype.itemsize else buffer


def _tensor(view: View, buffer: memoryview) -> torch.Tensor:
    dtype = DTYPES[view.storage.kind]
    flat = torch.frombuffer(buffer, dtype=dtype) if buffer else torch.empty(0, dtype=dtype)
    last = view.offset + sum((size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True))
    if min((view.offset, *view.shape, *view.strides)) < 0 or (all(view.shape) and last >= len(flat)):
        raise ValueError("A tensor lies outside its storage.")
    return flat.as_strided(view.shape, view.strides, view.offset)
