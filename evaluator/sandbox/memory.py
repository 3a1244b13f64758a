"""The memory that a detector's processes hold.

Pages of mapped files are not counted. The kernel can drop them at any time, and a checkpoint is read that way.
"""

import re
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# A line of /proc/PID/maps for memory that is shared but in no file on a disk: its addresses, offset and inode.
_SHARED_MAPPING = re.compile(
    r"^(\w+)-(\w+) ...s (\w+) \S+ (\d+) +(?:/dev/zero |/memfd:|\[anon_shmem:)", re.MULTILINE | re.ASCII
)


def exceeds(family: list[psutil.Process], limit_bytes: float) -> bool:
    """Return whether the processes hold more than the limit. Each measure is slower and closer than the last."""
    if sys.platform != "linux":
        return sum(process.memory_info().rss for process in family) > limit_bytes
    private = sum(map(_private_bytes, family))
    if private + psutil.virtual_memory().shared <= limit_bytes:
        return False
    shared = _shared_bytes(family)
    return private + shared > limit_bytes and sum(map(_proportional_bytes, family)) + shared > limit_bytes


def _private_bytes(process: psutil.Process) -> int:
    """Measure its anonymous memory. This counts a forked model once for each process."""
    for sizes in _read_each_thread(process, "statm"):
        _, resident, shared, *_ = map(int, sizes.split())
        if resident:
            return (resident - shared) * resource.getpagesize()
    return 0


def _proportional_bytes(process: psutil.Process) -> int:
    """Measure its share of the anonymous memory that it has in common with others."""
    for sizes in _read_each_thread(process, "smaps_rollup"):
        if match := re.search(r"^Pss_Anon: +(\d+) kB", sizes, re.MULTILINE):
            return 1024 * int(match[1])
    return _private_bytes(process)


def _shared_bytes(family: list[psutil.Process]) -> int:
    """Measure shared memory, whether or not its pages are mapped. Scratch files are left out, since they have a cap."""
    mapped: dict[int, int] = {}
    opened: dict[int, int] = {}
    for process in family:
        for start, end, offset, inode in _SHARED_MAPPING.findall(next(_read_each_thread(process, "maps"), "")):
            reach = int(offset, 16) + int(end, 16) - int(start, 16)
            mapped[int(inode)] = max(reach, mapped.get(int(inode), 0))
        for thread in _threads(process):  # each can have open files of its own
            opened |= _open_memory_files(thread)
    # A mapping may be mostly untouched, so what the whole host has in use is the closer bound.
    return min(sum((mapped | opened).values()), psutil.virtual_memory().shared)


def _open_memory_files(thread: Path) -> dict[int, int]:
    """Return the bytes in each memfd that a thread has open, by inode."""
    sizes = {}
    with suppress(OSError):
        for descriptor in (thread / "fd").iterdir():
            with suppress(OSError):
                if str(descriptor.readlink()).startswith("/memfd:"):
                    status = descriptor.stat()
                    sizes[status.st_ino] = 512 * status.st_blocks
    return sizes


def _read_each_thread(process: psutil.Process, name: str) -> Iterator[str]:
    """Read a file of /proc for each thread in turn. The first tells nothing if it has ended and left the others."""
    for thread in _threads(process):
        with suppress(OSError):
            if text := (thread / name).read_text(errors="replace"):
                yield text


def _threads(process: psutil.Process) -> list[Path]:
    try:
        return list(Path(f"/proc/{process.pid}/task").iterdir())
    except OSError:  # it has just ended
        return []
