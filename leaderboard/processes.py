"""Starting another of Detectboard's own commands as a child."""

import ctypes
import signal
import subprocess
import sys
from typing import IO, Any

PR_SET_PDEATHSIG = 1
# A command that fails writes its message to the file that this variable names, for its parent to show.
ERROR_FILE = "DETECTBOARD_ERROR_FILE"


def start(command: list[str], output: IO[str] | None = None, **options: Any) -> subprocess.Popen[bytes]:
    """Start a process that ends when this one does. In a session of its own, Ctrl-C cannot reach it out of turn."""
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
    return subprocess.Popen(command, start_new_session=True, preexec_fn=_stop_with_parent, **streams, **options)


def _stop_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
