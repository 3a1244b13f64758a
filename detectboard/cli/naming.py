"""What the DETECTOR argument means, with the options that go with it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evaluator.errors import Failure, InputError
from evaluator.hub.repos import says_not_found
from evaluator.packages import uploads
from evaluator.packages.builtins import pin_builtin
from evaluator.packages.code import pin_code
from evaluator.packages.spec import Spec
from evaluator.packages.weights import UnclearClassesError, pin_weights

_FILE = re.compile(r"(?P<path>[^:]+\.(?:py|zip|whl))(?::(?P<entry>.*))?", re.IGNORECASE)
_REPO_CODE = re.compile(r"(?P<repo>(?:https?://)?[^:]+):(?P<entry>[^:]+:[^:]+)")


def pin_detector(
    detector: str, machine_classes: list[str], models: list[str], settings: list[str], **code_options: Any
) -> Spec:
    """`code_options` are those of `pin_code`, and make sense for an entry point only."""
    with explaining_paths(detector, *models):
        return _pin(detector, machine_classes, models, settings, code_options)


@contextmanager
def explaining_paths(*names: str) -> Iterator[None]:
    """When the Hub does not know one of these names, add what is here under it, since a path may have been meant."""
    try:
        yield
    except (InputError, Failure) as error:
        for name in (code["repo"] if (code := _REPO_CODE.fullmatch(name)) else name for name in names):
            if says_not_found(str(error), name):
                if Path(name).is_dir():
                    raise InputError(f"{error} An entry point cannot use the folder {name}.") from None
                raise InputError(f"There is no folder called {name} here. {error}") from None
        raise


def _pin(
    detector: str, machine_classes: list[str], models: list[str], settings: list[str], code_options: dict[str, Any]
) -> Spec:
    if code := code_source(detector):
        if machine_classes or settings:
            raise InputError("--machine-class is for a classifier and --set for a built-in, not for an entry point.")
        return pin_code(*code, models=models, **code_options)
    if any(value not in (None, []) for value in code_options.values()):
        raise InputError("--requirement, --scale and --lower-is-machine are for an entry point only.")
    if detector.startswith("builtin:"):
        return pin_builtin(detector.removeprefix("builtin:"), list(map(source_of, models)), assignments(settings))
    if models:
        raise InputError("--model is for a built-in or an entry point only.")
    try:
        return pin_weights(source_of(detector), _classes(machine_classes), own=assignments(settings))
    except UnclearClassesError as error:
        how = (
            "0 if a high output means machine, or none if it means human" if len(error.names) == 1 else "and its number"
        )
        raise InputError(f"{error} Pass --machine-class {how}.") from None


def source_of(name: str) -> str | Path:
    """A folder or zip on this machine, or else a Hub id."""
    if (path := Path(name)).is_dir() or (path.suffix.lower() == ".zip" and path.is_file()):
        return path
    if path.suffix.lower() == ".zip":
        raise InputError(f"{name} does not exist.")
    if name.startswith((".", "/", "~")):
        raise InputError(f"{name} is not a folder.")
    return name


def assignments(settings: list[str]) -> dict[str, str]:
    if not all("=" in setting for setting in settings):
        raise InputError("--set takes NAME=VALUE, such as epochs=2.")
    return {name.strip().lower().replace("-", "_"): value for name, _, value in (s.partition("=") for s in settings)}


def code_source(detector: str) -> tuple[str | Path, str] | None:
    if not (file := _FILE.fullmatch(detector)):
        in_repo = _REPO_CODE.fullmatch(detector)
        return (in_repo["repo"], in_repo["entry"]) if in_repo else None
    path, entry = Path(file["path"]), file["entry"] or ""
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    if not entry and _holds_weights(path):
        return None
    if not entry:
        raise InputError(f"Name the entry point too, as {path}:{'' if path.suffix == '.py' else 'module:'}callable.")
    return path, entry if ":" in entry or path.suffix != ".py" else f"{path.stem}:{entry}"


def _holds_weights(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not any(name.endswith(".py") for name in uploads.contents(path))


def _classes(values: list[str]) -> list[int] | None:
    if values == ["none"]:
        return []
    if not all(value.isdecimal() for value in values):
        raise InputError("--machine-class takes a class's number, or none.")
    return [int(value) for value in values] or None
