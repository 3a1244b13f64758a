"""Taking root's identity from a sandbox.

bubblewrap maps a sandbox's user to whoever started it. Under root, a detector would be root to the kernel, whatever
it was called inside. So root maps the users itself, and the sandbox's first program changes to an unprivileged one.
"""

import json
import os
import shutil
import stat
import sys
from pathlib import Path
from typing import Self

from evaluator.packages.workspace import Workspace

NOBODY = 65534
MAPS = ("uid_map", "gid_map")
# A second program must start, since the kernel closes a process's /proc files to it when it changes user.
BECOME_NOBODY = [
    *(sys.executable, "-I", "-S", "-c"),
    f"import os, sys; os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY}); os.execv(sys.argv[1], sys.argv[1:])",
]
SET_USER_AND_GROUP = 0b11000000  # CAP_SETUID and CAP_SETGID
ROOT_ADVICE = "This process is root, and is not allowed to start detectors as another user. Run it unprivileged."


def drops_root() -> bool:
    """Whether this process is root, and is allowed to start sandboxes as another user."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return False
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    is_allowed = int(status["CapEff"], 16) & SET_USER_AND_GROUP == SET_USER_AND_GROUP
    return is_allowed and all(any(NOBODY in ids for ids in _own_ids(name)) for name in MAPS)


def stays_root() -> bool:
    """Whether a sandbox's user is root outside it, as in a container that has taken root's capabilities away."""
    return os.geteuid() == 0 and not drops_root()


class UserMapping:
    """Holds a starting sandbox, which gets `options` and `descriptors`, until `apply` has given it the host's users."""

    def __init__(self) -> None:
        self._info, info_end = os.pipe()
        unblock_end, self._unblock = os.pipe()
        self.descriptors = [info_end, unblock_end]
        self.options = ["--info-fd", str(info_end), "--userns-block-fd", str(unblock_end)]
        self.options += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]  # both go with the change of user

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for descriptor in (self._info, self._unblock, *self.descriptors):
            os.close(descriptor)

    def apply(self) -> None:
        while self.descriptors:
            os.close(self.descriptors.pop())
        with os.fdopen(self._info, "rb", closefd=False) as info:
            if not (about := info.read()):  # bubblewrap could not start, and has said why
                return
        for name in MAPS:
            lines = "".join(f"{ids.start} {ids.start} {len(ids)}\n" for ids in _own_ids(name))
            Path(f"/proc/{json.loads(about)['child-pid']}/{name}").write_text(lines)
        os.write(self._unblock, b"1")


def open_to_others(workspace: Workspace) -> None:
    """Let the unprivileged user read a workspace. Files elsewhere are never changed: a private one is copied in."""
    for path in [workspace.folder, *workspace.folder.rglob("*")]:
        if path.is_symlink():
            if not path.is_file() or (target := path.resolve()).stat().st_mode & stat.S_IROTH:
                continue
            path.unlink()
            shutil.copyfile(target, path)
        mode = path.stat().st_mode
        path.chmod(mode | stat.S_IROTH | (stat.S_IXOTH if mode & stat.S_IXUSR else 0))


def _own_ids(name: str) -> list[range]:
    rows = (map(int, line.split()) for line in Path("/proc/self", name).read_text().splitlines())
    return [range(first, first + count) for first, _, count in rows]
