"""`make` refuses a host that the pinned torch has no wheel for, before it makes anything."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
STAND_IN = """#!{executable} -S
import platform, sys
if sys.argv[1] != "-c":
    sys.exit("making a venv")
sys.version_info = {python}
platform.system, platform.machine = lambda: {system!r}, lambda: {machine!r}
platform.mac_ver, platform.libc_ver = lambda: ({version!r},), lambda: ("glibc" if {version!r} else "", {version!r})
exec(sys.argv[2])
"""


@pytest.mark.parametrize(
    ("python", "system", "machine", "version", "said"),
    [
        ((3, 15), "Linux", "x86_64", "2.28", "making a venv"),
        ((3, 15), "Linux", "aarch64", "2.39", "making a venv"),
        ((3, 15), "Darwin", "arm64", "14.0", "making a venv"),
        ((3, 14), "Linux", "x86_64", "2.35", "needs Python 3.15, and this is 3.14"),
        ((3, 16), "Linux", "x86_64", "2.39", "needs Python 3.15, and this is 3.16"),
        ((3, 15), "Darwin", "x86_64", "15.1", "no wheel for Intel Macs"),
        ((3, 15), "Darwin", "arm64", "13.6.1", "no wheel for macOS 13.6.1"),
        ((3, 15), "Linux", "ppc64le", "2.39", "this is Linux on ppc64le"),
        ((3, 15), "Linux", "x86_64", "2.17", "glibc 2.28"),
        ((3, 15), "Linux", "x86_64", "", "glibc 2.28"),
    ],
)
def test_a_host_is_accepted_or_told_why_not(tmp_path, python, system, machine, version, said):
    host = {"python": python, "system": system, "machine": machine, "version": version}
    (tmp_path / "python").write_text(STAND_IN.format(executable=sys.executable, **host))
    (tmp_path / "python").chmod(0o755)
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        (tmp_path / name).symlink_to(PROJECT / name)
    command = ["make", "run", "PYTHON=./python"]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert said in done.stderr.splitlines()[0]


def test_the_check_is_for_the_torch_that_is_pinned():
    """For another version, look up its wheels and change the Makefile, `requires-python` and docs/hosting.md."""
    assert "\ntorch==2.16." in (PROJECT / "constraints.txt").read_text()
