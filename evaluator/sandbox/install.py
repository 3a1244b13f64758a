"""Getting bubblewrap onto this machine: `python -m evaluator.sandbox.install`."""

import os
import shutil
import subprocess
import sys

COMMANDS = {
    "apt-get": "apt-get update -qq && apt-get install -y bubblewrap",
    "dnf": "dnf install -y bubblewrap",
    "pacman": "pacman -S --noconfirm bubblewrap",
    "zypper": "zypper install -y bubblewrap",
    "apk": "apk add bubblewrap",
}


def install_command() -> str | None:
    return next((command for manager, command in COMMANDS.items() if shutil.which(manager)), None)


def advice() -> str:
    command = install_command()
    return f"Install it with: sudo sh -c '{command}'" if command else "Install your system's bubblewrap package."


def install_if_allowed() -> None:
    """Install bubblewrap as root, or through a sudo that asks for no password. Otherwise say how to."""
    if sys.platform != "linux" or shutil.which("bwrap"):
        return
    prefix = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if (command := install_command()) and (not prefix or shutil.which("sudo")):
        print("Installing bubblewrap, the sandbox for submitted code.")
        subprocess.run([*prefix, "sh", "-c", command], stdin=subprocess.DEVNULL, capture_output=True)
    if not shutil.which("bwrap"):
        print(f"Submitted code needs bubblewrap, which could not be installed from here. {advice()}")


if __name__ == "__main__":
    install_if_allowed()
