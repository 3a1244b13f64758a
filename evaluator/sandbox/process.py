"""The parent's side of the score channel: a watched child process from which only numbers are read."""

import json
import os
import selectors
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import psutil

from evaluator.errors import Failure, Reason
from evaluator.packages.workspace import Workspace
from evaluator.sandbox import bubblewrap, child, seccomp
from evaluator.sandbox.limits import Limits, check_usage

WATCH_SECONDS, LONGEST_GAP = 0.1, 2
LONGEST_LOG = 2**20
# Settings of the numerical libraries: all that a child learns of its parent's environment.
PASSED_ON = ("CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "OMP_NUM_THREADS", "OPENBLAS_CORETYPE")
# By default glibc hands each large array back to the kernel, and a model then faults its pages in again at every layer.
ALLOCATOR = {"mmap_threshold": 2**25, "trim_threshold": 2**28, "top_pad": 2**26}


@dataclass(frozen=True)
class Confinement:
    """Where a child runs.

    "sandbox" is bubblewrap. "plain" has an empty environment but sees the host, so it is for Detectboard's own code.
    "user" is the caller's own environment and working folder, for their own code on their own machine.
    """

    mode: Literal["sandbox", "plain", "user"]
    limits: Limits = field(default_factory=Limits)
    secret_folders: tuple[Path, ...] = ()


class Process:
    """`watch` is called several times a second while the child works. It may raise to abandon the child.

    A child can send any status. Only one that the parent knows to be its own client of an endpoint may blame that.
    """

    def __init__(
        self,
        workspace: Workspace,
        confinement: Confinement,
        watch: Callable[[], None] = lambda: None,
        *,
        calls_endpoint: bool = False,
    ) -> None:
        self.limits, self.watch, self._calls_endpoint = confinement.limits, watch, calls_endpoint
        self._log, self._folder = bytearray(), workspace.folder
        child_requests, self._requests = os.pipe()
        self._replies, child_replies = os.pipe()
        self._output, child_output = os.pipe()
        try:
            self._process = _spawn(workspace, confinement, child_requests, child_replies, child_output)
        except BaseException:
            self._close_pipes()
            raise
        finally:
            for descriptor in (child_requests, child_replies, child_output):
                os.close(descriptor)
        for descriptor in (self._requests, self._replies, self._output):
            os.set_blocking(descriptor, False)
        self._root = psutil.Process(self._process.pid)
        start = {
            "do": "start",
            "import_paths": [str(path) for path in workspace.import_paths],
            "libraries": [str(path) for path in bubblewrap.libraries()],
            # Outside a user namespace, this limit would count all of the user's other processes too.
            "threads": 2 * self.limits.threads if confinement.mode == "sandbox" else None,
        }
        try:
            self.ask(start, 0, seconds=60)
        except BaseException as error:
            self.close()
            if isinstance(error, Failure):  # none of the detector has run yet, so it is not to blame
                reason = Reason.NO_SANDBOX if confinement.mode == "sandbox" else Reason.INTERNAL
                raise Failure(reason, self.take_log().strip()) from error
            raise

    def ask(self, request: dict[str, Any], count: int | range, seconds: float) -> tuple[np.ndarray, int]:
        """Send a request that should be answered with `count` numbers. Return them and the count of truncated texts."""
        try:
            reply = self._exchange(json.dumps(request).encode() + b"\n", count, seconds)
        except Failure as failure:
            if failure.reason.platform and not self._calls_endpoint:
                raise Failure(Reason.RAISED) from None
            raise
        return np.frombuffer(reply, dtype=np.float64, offset=child.HEADER.size), child.HEADER.unpack_from(reply)[2]

    def take_log(self) -> str:
        """What the child has printed since the last call."""
        text = self._log.decode(errors="replace").replace(f"{self._folder}/", "").replace("\0", "")
        self._log.clear()
        return text

    def close(self) -> None:
        """Kill the child. Its sandbox, with every process and file in it, goes too."""
        if self._requests >= 0:
            kill_group(self._process)
            self._read_output()
            self._close_pipes()

    def _close_pipes(self) -> None:
        for descriptor in (self._requests, self._replies, self._output):
            os.close(descriptor)
        self._requests = -1

    def _exchange(self, request: bytes, count: int | range, seconds: float) -> bytes:
        unsent, reply, printed = memoryview(request), b"", 0
        spent, watched = 0.0, time.monotonic()
        with selectors.DefaultSelector() as selector:
            selector.register(self._requests, selectors.EVENT_WRITE)
            selector.register(self._replies, selectors.EVENT_READ)
            selector.register(self._output, selectors.EVENT_READ)
            while unsent or not is_complete(reply, count):
                events = selector.select(WATCH_SECONDS)
                for descriptor in (key.fd for key, _ in events):
                    if descriptor == self._requests:
                        unsent = unsent[self._send(unsent) :]
                        if not unsent:
                            selector.unregister(descriptor)
                    elif descriptor == self._output:
                        printed += (size := self._read_output())
                        if not size:
                            selector.unregister(descriptor)
                    elif received := os.read(descriptor, 2**16):
                        reply += received
                        is_complete(reply, count)
                    else:
                        raise self._death()
                if printed > self.limits.output_bytes:
                    raise Failure(
                        Reason.TOO_MUCH_OUTPUT, f"The limit is {self.limits.output_bytes / 2**20:g} MB a call."
                    )
                if not events and self._process.poll() is not None:
                    raise self._death()
                if (now := time.monotonic()) - watched >= WATCH_SECONDS:
                    # A long gap means that this process was frozen, which is no fault of the detector's.
                    if (spent := spent + min(now - watched, LONGEST_GAP)) > seconds:
                        raise Failure(Reason.TIMEOUT, f"The limit is {seconds:g} seconds.")
                    check_usage(self._root, self.limits)
                    self.watch()
                    watched = now
        self._read_output()
        return reply

    def _send(self, data: memoryview) -> int:
        try:
            return os.write(self._requests, data)
        except BrokenPipeError:
            raise self._death() from None

    def _read_output(self) -> int:
        try:
            data = os.read(self._output, 2**20)
        except BlockingIOError:
            return 0
        self._log += data
        del self._log[:-LONGEST_LOG]
        return len(data)

    def _death(self) -> Failure:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        return Failure(Reason.CRASHED, f"Its exit status was {self._process.returncode}.")


def kill_group(process: subprocess.Popen[bytes]) -> None:
    """Kill a process that leads its own group, and the rest of that group."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def is_complete(reply: bytes, count: int | range) -> bool:
    """Whether `reply` is a whole answer of `count` numbers. Raises as soon as it cannot become one."""
    if len(reply) < child.HEADER.size:
        return False
    status, given, truncated = child.HEADER.unpack_from(reply)
    if 0 < status < len(child.STATUSES):
        raise Failure(Reason[child.STATUSES[status]])
    allowed = count if isinstance(count, range) else range(count, count + 1)
    if status == 0 and given not in allowed:
        raise Failure(Reason.WRONG_COUNT, f"It returned {given:,} for {allowed.start:,} texts.")
    size = child.HEADER.size + 8 * given
    if status or truncated > given or len(reply) > size:
        raise Failure(Reason.NOT_NUMBERS, "It wrote something else to the score channel.")
    return len(reply) == size


def _spawn(
    workspace: Workspace, confinement: Confinement, requests: int, replies: int, output: int
) -> subprocess.Popen:
    script = shutil.copy(child.__file__, workspace.folder / "detectboard_child.py")
    command = [sys.executable, "-P", "-u", "-B", str(script), str(requests), str(replies)]
    with tempfile.TemporaryFile() as rules:
        passed = [requests, replies]
        if confinement.mode == "sandbox":
            rules.write(seccomp.program())
            rules.seek(0)
            passed.append(rules.fileno())
            command[:0] = bubblewrap.command(workspace, confinement.limits, confinement.secret_folders, rules.fileno())
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=passed,
            # bubblewrap gets the same environment, since the sandbox can read that of its first process.
            env=None if confinement.mode == "user" else _environment(workspace, confinement),
            cwd=None if confinement.mode == "user" else workspace.folder,
            start_new_session=True,
        )


def _environment(workspace: Workspace, confinement: Confinement) -> dict[str, str]:
    scratch = "/tmp" if confinement.mode == "sandbox" else str(workspace.folder)
    return {name: os.environ[name] for name in PASSED_ON if name in os.environ} | {
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "HOME": scratch,
        "TMPDIR": scratch,
        "USER": "nobody",
        "LANG": "C.UTF-8",
        "PYTHONHASHSEED": "0",
        "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{name}={value}" for name, value in ALLOCATOR.items()),
        "HF_HUB_CACHE": str(workspace.hub_cache),
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    }
