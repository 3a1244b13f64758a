"""Proof that the sandbox works on this host. Nothing takes a stranger's code without it."""

import json
import platform
import shutil
import socket
import sys
import tempfile
from pathlib import Path

from evaluator.errors import Failure
from evaluator.packages.workspace import Workspace
from evaluator.sandbox import install, privileges, probe, seccomp
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.process import Process

ESCAPES = ("reach the network", "read the host's files", "see the host's processes", "change its own files")


def sandbox_problem() -> str | None:
    """Why the sandbox cannot be trusted here, or None if it can."""
    if sys.platform != "linux" or platform.machine() not in seccomp.ARCHITECTURES:
        return "The sandbox needs Linux on x86-64 or ARM64."
    if not shutil.which("bwrap"):
        return f"bubblewrap is not installed. {install.advice()}"
    try:
        reached = _run_probe()
    except Failure as failure:
        advice = install.apparmor_advice() or "It needs version 0.8 or later, and user namespaces."
        if privileges.drops_root():
            advice += " Under root, Python and its packages must also be readable by every user."
        return f"bubblewrap did not start ({failure.detail[-300:]}). {advice}"
    escapes = [escape for escape, succeeded in zip(ESCAPES, reached, strict=True) if succeeded]
    return f"Code in the sandbox could {' and '.join(escapes)}." if escapes else None


def _run_probe() -> list[float]:
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.NamedTemporaryFile() as secret,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        shutil.copy(probe.__file__, folder)
        process = Process(Workspace(Path(folder), [Path(folder)]), Confinement("sandbox", gpus=[]))
        try:
            targets = [listener.getsockname()[1], secret.name, str(Path("/proc/self/ns/pid").readlink())]
            process.ask({"do": "load", "entry": "probe:reach", "options": {}, "own": False}, 4, seconds=30)
            scores, _ = process.ask({"do": "score", "texts": list(map(json.dumps, targets))}, len(ESCAPES), seconds=30)
        finally:
            process.close()
    return scores.tolist()
