"""The memory that a detector's processes hold.

Pages of mapped files are not counted. The kernel can drop them at any time, and a checkpoint is read that way.
"""

import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil

# A line of /proc/PID/maps for memory that is shared but in no file on a disk: its addresses, offset and inode.
_SHARED_MAPPING = re.compile(
    r"^(\w+)-(\w+) ...s (\w+) \S+ (\d+) +(?:/dev/zero |/memfd:|\[anon_shmem:)", re.MULTILINE | re.ASCII
)


def exceeds(family: list[psutil.Process], limit_bytes: float) -> bool:
    """Whether the processes together hold more than the limit. Each measure is slower and closer than the last."""
    private = sum(map(_private_bytes, family))
    if sys.platform != "linux":
        return private > limit_bytes
    if private + psutil.virtual_memory().shared <= limit_bytes:
        return False
    shared = _shared_bytes(family)
    return private + shared > limit_bytes and sum(map(_proportional_bytes, family)) + shared > limit_bytes


def _private_bytes(process: psutil.Process) -> int:
    """Its anonymous memory, which counts a forked model once for each process."""
    try:
        sizes = process.memory_info()
    except psutil.NoSuchProcess:
        return 0
    return int(sizes.rss - getattr(sizes, "shared", 0))


def _proportional_bytes(process: psutil.Process) -> int:
    """Its share of the anonymous memory that it has in common with others."""
    with suppress(OSError):
        if found := re.search(r"^Pss_Anon: +(\d+) kB", _read(process, "smaps_rollup"), re.MULTILINE):
            return 1024 * int(found[1])
    return _private_bytes(process)


def _shared_bytes(family: list[psutil.Process]) -> int:
    """Shared memory, whether or not its pages are mapped. Scratch files are left out, since they have a cap."""
    mapped: dict[int, int] = {}
    opened: dict[int, int] = {}
    for process in family:
        with suppress(OSError):
            for start, end, offset, inode in _SHARED_MAPPING.findall(_read(process, "maps")):
                reach = int(offset, 16) + int(end, 16) - int(start, 16)
                mapped[int(inode)] = max(reach, mapped.get(int(inode), 0))
            for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(OSError):
                    if str(descriptor.readlink()).startswith("/memfd:"):
                        status = descriptor.stat()
                        opened[status.st_ino] = 512 * status.st_blocks
    # A mapping may be mostly untouched, so what the whole host has in use is the closer bound.
    return min(sum((mapped | opened).values()), psutil.virtual_memory().shared)


def _read(process: psutil.Process, name: str) -> str:
    return Path(f"/proc/{process.pid}/{name}").read_text(errors="replace")
