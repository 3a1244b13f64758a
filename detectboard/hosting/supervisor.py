"""Keeping a few processes running until told to stop."""

import logging
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress

from evaluator.sandbox.process import kill_group
from leaderboard.processes import start

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 8
RESTART_SECONDS = 3


def supervise(commands: dict[str, list[str]], pass_fds: dict[str, Sequence[int]]) -> None:
    """Run each command, restarting any that ends, until a stop signal. Then end them all."""
    stop: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: stop.append(received))
    running: dict[str, subprocess.Popen[bytes]] = {}
    start_at = dict.fromkeys(commands, 0.0)
    try:
        while not stop:
            for name, command in commands.items():
                if name in running and running[name].poll() is not None:
                    logger.warning(
                        "The %s ended with status %s, and will be restarted.", name, running[name].returncode
                    )
                    kill_group(running.pop(name))
                    start_at[name] = time.monotonic() + RESTART_SECONDS
                if name not in running and time.monotonic() >= start_at[name]:
                    running[name] = start(command, pass_fds=pass_fds.get(name, ()))
            time.sleep(0.1)
    finally:
        _stop_all(list(running.values()))


def _stop_all(processes: list[subprocess.Popen[bytes]]) -> None:
    """Ask the processes to stop and, after a grace period, kill whatever is left of each."""
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        kill_group(process)
