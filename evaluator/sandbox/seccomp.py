"""A system-call filter for the few ways out that namespaces leave open.

The kernel's keyrings outlive a sandbox, so they could carry hidden text to a later public check. A vsock reaches the
hypervisor from any network namespace, and io_uring can open sockets without passing this filter. System V's
shared memory and queues belong to no process, so the memory watch could not count them. A new user namespace would
open much of the kernel, and `clone3` hides its flags from a filter.
"""

import errno
import platform
import struct
from typing import NamedTuple


class Architecture(NamedTuple):
    audit: int
    socket: int
    cloning: tuple[int, int]  # clone, unshare
    denied: tuple[int, ...]  # add_key, request_key, keyctl, io_uring_setup, shmget, msgget


ARCHITECTURES = {
    "x86_64": Architecture(0xC000003E, 41, (56, 272), (248, 249, 250, 425, 29, 68)),
    "aarch64": Architecture(0xC00000B7, 198, (220, 97), (217, 218, 219, 425, 194, 186)),
}
CLONE3, NEW_USER_NAMESPACE = 435, 0x10000000
AF_VSOCK = 40
X32_CALLS = 0x40000000
# Classic BPF: operations, offsets into seccomp_data, and verdicts.
LOAD, IF_EQUAL, IF_AT_LEAST, IF_SET, RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
CALL, ARCHITECTURE, FIRST_ARGUMENT = 0, 4, 16
ALLOW, DENY = 0x7FFF0000, 0x00050000 | errno.EPERM
# The C library takes this for an old kernel, and falls back on `clone`.
UNKNOWN = 0x00050000 | errno.ENOSYS


def program() -> bytes:
    """The filter, compiled. Each step is (operation, steps to skip if true, steps to skip if false, operand)."""
    machine = ARCHITECTURES[platform.machine()]
    deny, allow = (RETURN, 0, 0, DENY), (RETURN, 0, 0, ALLOW)
    steps = [(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, machine.audit), deny]
    steps += [(LOAD, 0, 0, CALL), (IF_AT_LEAST, 0, 1, X32_CALLS), deny]
    for call in machine.denied:
        steps += [(IF_EQUAL, 0, 1, call), deny]
    steps += [(IF_EQUAL, 0, 1, CLONE3), (RETURN, 0, 0, UNKNOWN)]
    by_argument = [(machine.socket, IF_EQUAL, AF_VSOCK), *((c, IF_SET, NEW_USER_NAMESPACE) for c in machine.cloning)]
    for call, test, value in by_argument:
        steps += [(IF_EQUAL, 0, 4, call), (LOAD, 0, 0, FIRST_ARGUMENT), (test, 0, 1, value), deny, allow]
    return b"".join(struct.pack("=HBBI", *step) for step in [*steps, allow])
