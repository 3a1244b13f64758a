"""A system-call filter for the few ways out that namespaces leave open.

The kernel's keyrings outlive a sandbox, so they could carry hidden text to a later public check. A vsock reaches the
hypervisor from any network namespace, and io_uring can open sockets without passing this filter.
"""

import errno
import platform
import struct
from typing import NamedTuple


class Architecture(NamedTuple):
    audit: int
    socket: int
    denied: tuple[int, ...]  # add_key, request_key, keyctl, io_uring_setup


ARCHITECTURES = {
    "x86_64": Architecture(0xC000003E, 41, (248, 249, 250, 425)),
    "aarch64": Architecture(0xC00000B7, 198, (217, 218, 219, 425)),
}
AF_VSOCK = 40
X32_CALLS = 0x40000000
# Classic BPF: operations, offsets into seccomp_data, and verdicts.
LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
CALL, ARCHITECTURE, FIRST_ARGUMENT = 0, 4, 16
ALLOW, DENY = 0x7FFF0000, 0x00050000 | errno.EPERM


def program() -> bytes:
    """The filter, compiled. Each step is (operation, steps to skip if true, steps to skip if false, operand)."""
    machine = ARCHITECTURES[platform.machine()]
    deny = (RETURN, 0, 0, DENY)
    steps = [(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, machine.audit), deny]
    steps += [(LOAD, 0, 0, CALL), (IF_AT_LEAST, 0, 1, X32_CALLS), deny]
    for call in machine.denied:
        steps += [(IF_EQUAL, 0, 1, call), deny]
    steps += [(IF_EQUAL, 0, 3, machine.socket), (LOAD, 0, 0, FIRST_ARGUMENT), (IF_EQUAL, 0, 1, AF_VSOCK), deny]
    return b"".join(struct.pack("=HBBI", *step) for step in [*steps, (RETURN, 0, 0, ALLOW)])
