"""Starting a detector's process: where it runs, as whom, and with what environment."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from detectors import ONLY_INSTALLED_KERNELS
from evaluator.packages.workspace import Workspace
from evaluator.sandbox import bubblewrap, child, devices, privileges, seccomp
from evaluator.sandbox.limits import Limits
from evaluator.sandbox.nvml import Gpu

# Settings of the numerical libraries: all that a child learns of its parent's environment.
PASSED_ON = ("LD_LIBRARY_PATH", "OMP_NUM_THREADS", "OPENBLAS_CORETYPE")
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
    gpus: list[Gpu] = field(default_factory=devices.visible_gpus)


def launch(
    workspace: Workspace, confinement: Confinement, requests: int, replies: int, output: int
) -> subprocess.Popen[bytes]:
    """Start the child on its ends of the three pipes."""
    script = shutil.copy(child.__file__, workspace.folder / "detectboard_child.py")
    program = [sys.executable, "-P", "-u", "-B", str(script), str(requests), str(replies)]
    with ExitStack() as opened:
        passed = [requests, replies]
        if confinement.mode == "sandbox":
            rules = opened.enter_context(tempfile.TemporaryFile())
            rules.write(seccomp.program())
            rules.seek(0)
            passed.append(rules.fileno())
            sandbox = bubblewrap.command(workspace, confinement.limits, confinement.secret_folders, confinement.gpus)
            sandbox += ["--seccomp", str(rules.fileno())]
            if privileges.drops_root():
                privileges.open_to_others(workspace)
                os.fchmod(output, 0o666)  # for code that opens /dev/stdout
                passed.append(namespace := opened.enter_context(privileges.user_namespace()).fileno())
                sandbox = [*privileges.SUPERVISOR, *sandbox, "--userns", str(namespace)]
            else:
                sandbox += ["--unshare-user", "--disable-userns"]
            program = [*sandbox, "--", *program]
        return subprocess.Popen(
            program,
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
    return {
        **{name: os.environ[name] for name in PASSED_ON if name in os.environ},
        **devices.environment(confinement.gpus),
        **ONLY_INSTALLED_KERNELS,
        "TORCH_COMPILE_DISABLE": "1",  # there may be no compiler, so what `torch.compile` wraps runs as it is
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
