"""Getting bubblewrap to work on this machine: `python -m evaluator.sandbox.install`."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

COMMANDS = {
    "apt-get": "apt-get update -qq && apt-get install -y bubblewrap",
    "dnf": "dnf install -y bubblewrap",
    "pacman": "pacman -S --noconfirm bubblewrap",
    "zypper": "zypper install -y bubblewrap",
    "apk": "apk add bubblewrap",
}
NOBODY = 65534

RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
OWN_LABEL = Path("/proc/self/attr/current")
PROFILES = Path("/etc/apparmor.d")
# Ubuntu's own profile gives namespaces to bubblewrap and no capability to what it starts, so the restriction still
# holds for other programs. `--disable-userns` works under it, because bubblewrap applies that before it starts one.
PACKAGED_PROFILE = Path("/usr/share/apparmor/extra-profiles/bwrap-userns-restrict")
PROFILED_PROGRAM = Path("/usr/bin/bwrap")

_ATTACHES_TO_BUBBLEWRAP = re.compile(r'^[^#\n]*/bwrap"?\s[^#\n]*\{\s*(#.*)?$', re.MULTILINE)


def install_command() -> str | None:
    return next((command for manager, command in COMMANDS.items() if shutil.which(manager)), None)


def advice() -> str:
    command = install_command()
    return f"Install it with: {_with_sudo(command)}" if command else "Install your system's bubblewrap package."


def apparmor_advice() -> str | None:
    """Say how to let bubblewrap past AppArmor, or return None if AppArmor's restriction is not what stops it."""
    if not _apparmor_stops_bubblewrap():
        return None
    cause = "AppArmor denies bubblewrap the user namespaces that it needs."
    if (program := Path(shutil.which("bwrap") or "").resolve()) != PROFILED_PROGRAM:
        return f"{cause} Its profile covers {PROFILED_PROGRAM}, so put that one ahead of {program} on the PATH."
    command = _profile_command()
    if (profile := _existing_profile()) and (link := PROFILES / "disable" / profile.name).is_symlink():
        command = f"rm {shlex.quote(str(link))} && {command}"
    return f"{cause} Allow them with: {_with_sudo(command)}"


def install_if_allowed() -> None:
    """Install bubblewrap and its AppArmor profile as root, or through a sudo that asks for no password.

    Otherwise print the commands.
    """
    if sys.platform != "linux":
        return
    if not shutil.which("bwrap") and (command := install_command()):
        _run_as_root(command, "Installing bubblewrap, the sandbox for submitted code.")
    if not shutil.which("bwrap"):
        print(f"Submitted code needs bubblewrap, which could not be installed from here. {advice()}")
    elif _apparmor_stops_bubblewrap():
        _run_as_root(_profile_command(), "Loading AppArmor's profile for bubblewrap, the sandbox for submitted code.")
        if remedy := apparmor_advice():
            print(f"Submitted code cannot run yet. {remedy}")


def _apparmor_stops_bubblewrap() -> bool:
    """Whether the restriction applies here, and an ordinary user's bubblewrap does fail."""
    try:
        # A container's processes have a profile of their own, and the host's profile would not help them.
        is_restricted = RESTRICTION.read_text().strip() == "1" and "unconfined" in OWN_LABEL.read_text()
        if not is_restricted:
            return False
        trial = subprocess.run(
            ["bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true"],
            user=NOBODY if os.geteuid() == 0 else None,  # root is exempt
            cwd="/",
            capture_output=True,
        )
    except OSError:
        return False
    return trial.returncode != 0


def _existing_profile() -> Path | None:
    """Find a profile for bubblewrap under any name. Of two that attach to one program, AppArmor applies neither."""
    for path in sorted(PROFILES.glob("*")):
        is_readable = path.is_file() and os.access(path, os.R_OK)
        if path.name == PACKAGED_PROFILE.name or (
            is_readable and _ATTACHES_TO_BUBBLEWRAP.search(path.read_text(errors="replace"))
        ):
            return path
    return None


def _profile_command() -> str:
    """Build the command that loads the profile which is there, or else installs Ubuntu's."""
    steps = []
    if (profile := _existing_profile()) is None:
        profile = PROFILES / PACKAGED_PROFILE.name
        if not PACKAGED_PROFILE.exists():
            steps += [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "apparmor-profiles"]]
        steps.append(["cp", "-n", str(PACKAGED_PROFILE), str(profile)])
    steps.append(["apparmor_parser", "-r", str(profile)])
    return " && ".join(map(shlex.join, steps))


def _with_sudo(command: str) -> str:
    return f"sudo sh -c {shlex.quote(command)}"


def _run_as_root(command: str, announcement: str) -> None:
    prefix = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not prefix or shutil.which("sudo"):
        print(announcement)
        subprocess.run([*prefix, "sh", "-c", command], stdin=subprocess.DEVNULL, capture_output=True)


if __name__ == "__main__":
    install_if_allowed()
