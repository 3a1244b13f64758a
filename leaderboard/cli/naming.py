"""What the DETECTOR argument means."""

import re
from pathlib import Path
from typing import Any

from evaluator.errors import InputError
from evaluator.packages import pinning
from evaluator.packages.spec import Spec

_FILE = re.compile(r"(?P<path>[^:]+\.(?:py|zip|whl))(?::(?P<entry>.*))?", re.IGNORECASE)
_REPO_CODE = re.compile(r"(?P<repo>(?:https?://)?[^:]+):(?P<entry>[^:]+:[^:]+)")


def pin_detector(detector: str, machine_classes: list[str], **code_options: Any) -> Spec:
    """`code_options` are those of `pin_code`, and make sense for an entry point only."""
    if code := _code_source(detector):
        if machine_classes:
            raise InputError("--machine-class is for a classifier, not for an entry point.")
        return pinning.pin_code(*code, **code_options)
    if any(value not in (None, []) for value in code_options.values()):
        raise InputError("--model, --requirement, --scale and --lower-is-machine are for an entry point only.")
    if detector.startswith("builtin:"):
        return pinning.pin_builtin(detector.removeprefix("builtin:"))
    if (folder := Path(detector)).is_dir():
        source: str | Path = folder
    elif detector.startswith((".", "/", "~")):
        raise InputError(f"{detector} is not a folder.")
    else:
        source = detector
    try:
        return pinning.pin_classifier(source, _classes(machine_classes))
    except pinning.UnclearClassesError as error:
        how = (
            "0 if a high output means machine, or none if it means human" if len(error.names) == 1 else "and its number"
        )
        raise InputError(f"{error} Pass --machine-class {how}.") from None


def _code_source(detector: str) -> tuple[str | Path, str] | None:
    if not (file := _FILE.fullmatch(detector)):
        in_repo = _REPO_CODE.fullmatch(detector)
        return (in_repo["repo"], in_repo["entry"]) if in_repo else None
    path, entry = Path(file["path"]), file["entry"] or ""
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    if not entry:
        raise InputError(f"Name the entry point too, as {path}:{'' if path.suffix == '.py' else 'module:'}callable.")
    return path, entry if ":" in entry or path.suffix != ".py" else f"{path.stem}:{entry}"


def _classes(values: list[str]) -> list[int] | None:
    if values == ["none"]:
        return []
    if not all(value.isdecimal() for value in values):
        raise InputError("--machine-class takes a class's number, or none.")
    return [int(value) for value in values] or None
