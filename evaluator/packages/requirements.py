"""A submission's Python requirements. Only wheels are installed, because installing a wheel runs none of its code."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement

from evaluator.errors import Failure, InputError, Reason

MOST_REQUIREMENTS = 50
PIP_SECONDS = 900

# pip reads a name that ends like an archive as the path of one.
_ARCHIVE = re.compile(r"\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.\w+)$", re.IGNORECASE)


def parse_requirements(lines: Sequence[str]) -> list[str]:
    """The requirements that apply to this Python. Each is a name with optional extras and versions, and no more."""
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
    if len(parsed) > MOST_REQUIREMENTS:
        raise InputError(f"A detector may have at most {MOST_REQUIREMENTS} requirements.")
    return list(dict.fromkeys(parsed))


def resolve(requirements: Sequence[str], watch: Callable[[], None] = lambda: None) -> list[str]:
    """The exact wheels to add to this environment. What it already satisfies, torch above all, is not fetched again."""
    if not requirements:
        return []
    report = json.loads(_pip(watch, "--dry-run", "--report", "-", "--", *requirements))
    if direct := [item["metadata"]["name"] for item in report["install"] if item["is_direct"]]:
        raise Failure(Reason.REQUIREMENTS, f"{direct[0]} would come from a URL rather than the package index.")
    return sorted(f"{item['metadata']['name']}=={item['metadata']['version']}" for item in report["install"])


def install(wheels: Sequence[str], folder: Path, watch: Callable[[], None] = lambda: None) -> None:
    if wheels:
        _pip(watch, "--no-deps", "--target", str(folder), "--", *wheels)


def _not_a_package(line: str) -> InputError:
    return InputError(f"{line!r:.100} is not a requirement such as textstat>=0.7. URLs, paths and options are refused.")


def _pip(watch: Callable[[], None], *arguments: str) -> str:
    """Run `pip install`. `watch` is called every second, and may raise to abandon it."""
    command = [sys.executable, "-P", "-m", "pip", "install", "--quiet", "--no-input", "--only-binary", ":all:"]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as empty,
        subprocess.Popen([*command, *arguments], cwd=empty, stdout=pipe, stderr=pipe, text=True) as pip,
    ):
        try:
            for _ in range(PIP_SECONDS):
                with suppress(subprocess.TimeoutExpired):
                    printed, complaints = pip.communicate(timeout=1)
                    break
                watch()
            else:
                raise Failure(Reason.REQUIREMENTS, f"They took more than {PIP_SECONDS // 60} minutes.")
        finally:
            pip.kill()
    if pip.returncode == 0:
        return printed
    if "Retrying (" in complaints:
        raise Failure(Reason.INDEX_UNREACHABLE)
    # The rest of pip's output may name the operator's own index.
    errors = [line.removeprefix("ERROR: ") for line in complaints.splitlines() if line.startswith("ERROR: ")]
    raise Failure(Reason.REQUIREMENTS, " ".join(f"{line:.300}." for line in errors if "://" not in line))
