"""A submission's Python requirements. Only wheels are installed, because installing a wheel runs none of its code."""

import errno
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement

from evaluator.errors import Failure, InputError, Reason

MAX_REQUIREMENTS = 50
PIP_SECONDS = 900
MAX_DOWNLOAD_BYTES = 10**9
MAX_UNPACKED_BYTES = 2 * 10**9
MAX_FILES = 100_000
# pip reads a wheel's metadata whole, and compiles its modules, however large they are.
MAX_PIP_MEMORY_BYTES = 2 * 10**9
POLL_SECONDS = 0.2

# pip reads a name that ends like an archive as the path of one.
_ARCHIVE = re.compile(r"\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.\w+)$", re.IGNORECASE)


def parse_requirements(lines: Sequence[str]) -> list[str]:
    """Return the requirements that apply to this Python.

    Each is a name with optional extras and versions, and no more.
    """
    parsed = []
    for line in filter(None, (line.partition("#")[0].strip() for line in lines)):
        try:
            requirement = Requirement(line[:500])
            applies = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
        except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName, RecursionError):
            raise _not_a_package(line) from None
        if (
            requirement.url
            or _ARCHIVE.search(requirement.name)
            or any(s.operator == "===" for s in requirement.specifier)
        ):
            raise _not_a_package(line)
        if applies:
            requirement.marker = None
            parsed.append(str(requirement))
    if len(parsed) > MAX_REQUIREMENTS:
        raise InputError(f"A detector may have at most {MAX_REQUIREMENTS} requirements.")
    return list(dict.fromkeys(parsed))


def resolve(requirements: Sequence[str], watch: Callable[[], None] = lambda: None) -> list[str]:
    """Return the exact wheels to add to this environment.

    What it already satisfies, torch above all, is not fetched again.
    """
    if not requirements:
        return []
    with tempfile.TemporaryDirectory() as scratch:  # a dry run downloads each wheel whose metadata the index lacks
        arguments = ["--dry-run", "--report", "-", "--", *requirements]
        report = json.loads(_pip("install", arguments, Path(scratch), watch))
    if direct := [item["metadata"]["name"] for item in report["install"] if item["is_direct"]]:
        raise Failure(Reason.REQUIREMENTS, f"{direct[0]} would come from a URL rather than the package index.")
    return sorted(f"{item['metadata']['name']}=={item['metadata']['version']}" for item in report["install"])


def install(wheels: Sequence[str], folder: Path, watch: Callable[[], None] = lambda: None) -> None:
    """Install exactly these wheels into `folder`. None is unpacked unless together they are within the limits."""
    if not wheels:
        return
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=folder.parent) as fetched,
        tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
    ):
        _pip("download", ["--no-deps", "--dest", fetched, "--", *wheels], Path(scratch), watch)
        _check_download(Path(fetched))
        files = sorted(Path(fetched).iterdir())
        _check_contents(files)
        arguments = ["--no-deps", "--no-index", "--target", str(folder), "--", *map(str, files)]
        _pip("install", arguments, Path(scratch), watch, downloads=False)


def _check_download(folder: Path) -> None:
    """Raise if what pip has downloaded into `folder` is over the limit."""
    size = 0
    with suppress(FileNotFoundError):  # pip has just removed one; the next look will do
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    if size > MAX_DOWNLOAD_BYTES:
        raise Failure(Reason.REQUIREMENTS, f"They are over the limit of {MAX_DOWNLOAD_BYTES / 1e9:g} GB to download.")


def _check_contents(wheels: Sequence[Path]) -> None:
    """Raise if the wheels would unpack to too much.

    It goes by the sizes that they declare, because zipfile, which pip uses too, never reads past those.
    """
    size = count = 0
    for wheel in wheels:
        try:
            with zipfile.ZipFile(wheel) as archive:
                size += sum(member.file_size for member in archive.infolist())
                count += len(archive.infolist())
        except zipfile.BadZipFile:
            raise Failure(Reason.REQUIREMENTS, f"{wheel.name} is not a wheel.") from None
        if size > MAX_UNPACKED_BYTES or count > MAX_FILES:
            limit = f"{MAX_UNPACKED_BYTES / 1e9:g} GB and {MAX_FILES:,} files"
            raise Failure(Reason.REQUIREMENTS, f"With {wheel.name}, they unpack to more than the limit of {limit}.")


def _check_memory(pid: int) -> None:
    with suppress(psutil.Error):
        if psutil.Process(pid).memory_info().rss > MAX_PIP_MEMORY_BYTES:
            limit = f"{MAX_PIP_MEMORY_BYTES / 1e9:g} GB"
            raise Failure(Reason.REQUIREMENTS, f"Reading them took more than the limit of {limit} of memory.")


def _not_a_package(line: str) -> InputError:
    return InputError(f"{line!r:.100} is not a requirement such as textstat>=0.7. URLs, paths and options are refused.")


def _pip(action: str, arguments: list[str], scratch: Path, watch: Callable[[], None], *, downloads: bool = True) -> str:
    """Run pip, with all that it fetches kept in `scratch`, and return what it printed. `watch` may raise to abandon it.

    It has no cache, which nothing would ever empty.
    """
    command = [sys.executable, "-P", "-m", "pip", action, "--quiet", "--no-input", "--no-cache-dir"]
    command += ["--only-binary", ":all:", *arguments]
    environment = os.environ | {"TMPDIR": str(scratch)}
    deadline = time.monotonic() + PIP_SECONDS
    with subprocess.Popen(
        command, cwd=scratch, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as pip:
        try:
            while time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    stdout, stderr = pip.communicate(timeout=POLL_SECONDS)
                    break
                watch()
                _check_memory(pip.pid)
                if downloads:
                    _check_download(scratch)
            else:
                raise Failure(Reason.REQUIREMENTS, f"They took more than {PIP_SECONDS // 60} minutes.")
        finally:
            pip.kill()
    if pip.returncode == 0:
        return stdout
    if any(f"[Errno {number}]" in stderr for number in (errno.ENOSPC, errno.EDQUOT)):
        raise Failure(Reason.DISK_FULL)
    if "Retrying (" in stderr:
        raise Failure(Reason.INDEX_UNREACHABLE)
    # The rest of pip's output may name the operator's own index.
    errors = [line.removeprefix("ERROR: ") for line in stderr.splitlines() if line.startswith("ERROR: ")]
    raise Failure(Reason.REQUIREMENTS, " ".join(f"{line:.300}." for line in errors if "://" not in line))
