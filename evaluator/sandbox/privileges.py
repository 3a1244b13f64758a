"""Taking root's identity from a sandbox.

bubblewrap maps a sandbox's user to whoever started it. Under root, a detector would be root to the kernel, whatever
it was called inside. So root makes the user namespace itself, with a user in it who is unprivileged outside too.
"""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from typing import IO

from evaluator.errors import Failure, Reason
from evaluator.packages.workspace import Workspace

NOBODY = 65534
MAPS = ("uid_map", "gid_map")
CAPABILITIES = 1 << 6 | 1 << 7 | 1 << 21  # CAP_SETGID, CAP_SETUID and CAP_SYS_ADMIN
# bubblewrap may not signal a sandbox that is another user's, and so could not take it along when it is killed. This
# makes it the first process of a namespace, whose end is the end of all that it holds.
# It drops root's groups too. Asked to do that, Popen would have to copy the whole parent with `fork`.
SUPERVISOR = (
    "setpriv",
    "--clear-groups",
    "--pdeathsig",
    "KILL",
    "unshare",
    "--pid",
    "--mount-proc",
    "--fork",
    "--kill-child",
)
ROOT_ADVICE = (
    "This process is root, and cannot start detectors as another user, which takes CAP_SYS_ADMIN and util-linux. "
    "Run it as an unprivileged user."
)


def drops_root() -> bool:
    """Whether this process is root, and is allowed to start sandboxes as another user."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return False
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    is_allowed = int(status["CapEff"], 16) & CAPABILITIES == CAPABILITIES
    has_programs = all(map(shutil.which, ("setpriv", "unshare")))
    return is_allowed and has_programs and all(any(NOBODY in ids for ids in _own_ids(name)) for name in MAPS)


def stays_root() -> bool:
    """Whether a sandbox's user is root outside it, as in a container that has taken root's capabilities away."""
    return os.geteuid() == 0 and not drops_root()


def user_namespace() -> IO[bytes]:
    """Make a user namespace that holds the host's unprivileged user, and return the open file that keeps it alive.

    Root is in it too, so that bubblewrap can reach root's folders while it sets up. It is not user 0 there, or
    bubblewrap would lose that right when it changes user.
    """
    pipes = subprocess.PIPE
    with subprocess.Popen(["unshare", "--user", "cat"], bufsize=0, stdin=pipes, stdout=pipes, stderr=pipes) as holder:
        assert holder.stdin is not None and holder.stdout is not None
        try:
            holder.stdin.write(b".")
            if not holder.stdout.read(1):  # `cat` answers once it is in the namespace
                raise PermissionError
            for name in MAPS:
                Path(f"/proc/{holder.pid}/{name}").write_text(f"1 0 1\n{NOBODY} {NOBODY} 1\n")
        except (PermissionError, BrokenPipeError):
            raise Failure(Reason.NO_SANDBOX, "No permission to create a user namespace.") from None
        return Path(f"/proc/{holder.pid}/ns/user").open("rb")


def open_to_others(workspace: Workspace) -> None:
    """Let the unprivileged user read a workspace. Files elsewhere are never changed: a private one is copied in."""
    for link in [path for path in workspace.folder.rglob("*") if path.is_symlink() and path.exists()]:
        target = link.resolve()
        if not all(map(_is_open_to_others, [target, *target.rglob("*")])):
            link.unlink()
            copy = shutil.copytree if target.is_dir() else shutil.copyfile
            copy(target, link)
    for path in [workspace.folder, *workspace.folder.rglob("*")]:
        if path.is_symlink():
            continue
        mode = path.stat().st_mode
        path.chmod(mode | stat.S_IROTH | (stat.S_IXOTH if mode & stat.S_IXUSR else 0))


def _is_open_to_others(path: Path) -> bool:
    return bool(path.stat().st_mode & stat.S_IROTH)


def _own_ids(name: str) -> list[range]:
    rows = (map(int, line.split()) for line in Path("/proc/self", name).read_text().splitlines())
    return [range(first, first + count) for first, _, count in rows]
