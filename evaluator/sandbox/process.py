"""The parent's side of the score channel: a watched child process from which only numbers are read."""

import json
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import psutil

from evaluator.errors import Failure, Reason
from evaluator.packages.workspace import Workspace
from evaluator.sandbox import bubblewrap, child
from evaluator.sandbox.launching import Confinement, launch
from evaluator.sandbox.limits import check_usage

WATCH_SECONDS, MAX_GAP_SECONDS = 0.1, 2
MAX_LOG_BYTES = 2**20
# The statuses after which Detectboard's own detectors can say what went wrong.
EXPLAINED = (
    Reason.IMPORT_FAILED,
    Reason.UNFIT_MODEL,
    Reason.UNTRAINED_HEAD,
    Reason.UNFIT_DATA,
    Reason.RAISED,
    Reason.ENDPOINT,
)


class Process:
    """`watch` is called several times a second while the child works. It may raise to abandon the child.

    A child can send any status. It may blame the platform only where the parent knows that it runs Detectboard's own
    code, and an endpoint only where it is known to be that endpoint's client.
    """

    def __init__(
        self,
        workspace: Workspace,
        confinement: Confinement,
        watch: Callable[[], None] = lambda: None,
        *,
        is_own_code: bool = False,
        calls_endpoint: bool = False,
    ) -> None:
        self.limits, self.watch = confinement.limits, watch
        self._is_own_code, self._calls_endpoint = is_own_code, calls_endpoint
        self._log, self._folder = bytearray(), workspace.folder
        self._is_working = False
        child_requests, self._requests = os.pipe()
        self._replies, child_replies = os.pipe()
        self._output, child_output = os.pipe()
        try:
            self._process = launch(workspace, confinement, child_requests, child_replies, child_output)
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
        self._is_working = True
        try:
            reply = self._exchange(json.dumps(request).encode() + b"\n", count, seconds)
            self._is_working = False
        except Failure as failure:
            self._is_working = False
            if failure.reason.platform and not self._calls_endpoint:
                raise Failure(Reason.RAISED) from None
            if not self._is_own_code or failure.reason not in EXPLAINED:
                raise
            # Its modules are imported before any of the submitter's files is opened.
            reason = Reason.INTERNAL if failure.reason is Reason.IMPORT_FAILED else failure.reason
            raise Failure(reason, self._cause()) from None
        return np.frombuffer(reply, dtype=np.float64, offset=child.HEADER.size), child.HEADER.unpack_from(reply)[2]

    def begin(self, request: dict[str, Any]) -> None:
        """Send a short request that is answered with no numbers, and leave the child to it. `wait` must come next."""
        self._send(memoryview(json.dumps(request).encode() + b"\n"))

    def wait(self, seconds: float) -> None:
        """Wait until the child has done what `begin` asked."""
        self._exchange(b"", 0, seconds)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def take_log(self) -> str:
        """What the child has printed since the last call."""
        text = self._log.decode(errors="replace").replace(f"{self._folder}/", "").replace("\0", "")
        self._log.clear()
        return text

    def interrupt(self, seconds: float) -> None:
        """If a request was abandoned, interrupt the child's work on it, and give it so long to wind that up."""
        if self._is_working and self._requests >= 0:
            self._is_working = False
            self._process.send_signal(signal.SIGINT)
            with selectors.DefaultSelector() as selector:
                selector.register(self._replies, selectors.EVENT_READ)
                selector.select(seconds)

    def close(self) -> None:
        """Kill the child. Its sandbox, with every process and file in it, goes too."""
        if self._requests >= 0:
            kill_group(self._process)
            self._read_output()
            self._close_pipes()

    def _cause(self) -> str:
        """The message of the error that the child has just reported. It comes as one number for each byte."""
        reply = self._exchange(b'{"do": "cause"}\n', range(child.MAX_CAUSE_BYTES + 1), seconds=60)
        message = np.frombuffer(reply, dtype=np.float64, offset=child.HEADER.size).astype(np.uint8).tobytes()
        return " ".join(message.decode(errors="ignore").replace(f"{self._folder}/", "").replace("\0", "").split())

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
                    if (spent := spent + min(now - watched, MAX_GAP_SECONDS)) > seconds:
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
        del self._log[:-MAX_LOG_BYTES]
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
