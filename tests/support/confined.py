"""Runs a command as a container's options would: `python confined.py PROFILE COMMAND...`.

It gets the seccomp profile, no new privileges and no capabilities.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

ALLOW, ERRNO, EQUAL = 0x7FFF0000, 0x00050000, 4


class Comparison(ctypes.Structure):
    _fields_ = [("index", ctypes.c_uint), ("op", ctypes.c_int), ("value", ctypes.c_uint64), ("mask", ctypes.c_uint64)]


def confine(profile):
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(ERRNO | profile["defaultErrnoRet"]))
    for rule in profile["syscalls"]:
        assert rule["action"] == "SCMP_ACT_ALLOW"
        arguments = [Comparison(each["index"], EQUAL, each["value"], 0) for each in rule.get("args", [])]
        for name in rule["names"]:
            if (number := library.seccomp_syscall_resolve_name(name.encode())) >= 0:
                conditions = (Comparison * len(arguments))(*arguments)
                assert (
                    library.seccomp_rule_add_array(rules, ctypes.c_uint32(ALLOW), number, len(arguments), conditions)
                    == 0
                )
    assert library.seccomp_load(rules) == 0


if __name__ == "__main__":
    command = sys.argv[2:]
    if os.geteuid() == 0:  # an ordinary user who owns what root owns, since the installation may be root's alone
        command = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "10001", "--cap-drop", "ALL", *command]
    confine(json.loads(Path(sys.argv[1]).read_text()))
    os.execvp(command[0], command)
