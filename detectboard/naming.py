"""What the DETECTOR argument means, with the options that go with it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evaluator import fixtures
from evaluator.data import predictions
from evaluator.errors import Failure, InputError
from evaluator.hub.repos import says_not_found
from evaluator.packages import uploads
from evaluator.packages.builtins import pin_builtin
from evaluator.packages.code import pin_code
from evaluator.packages.http import pin_http
from evaluator.packages.spec import Spec
from evaluator.packages.weights import UnclearClassesError, pin_weights

_FILE = re.compile(r"(?P<path>[^:]+\.(?:py|zip|whl))(?::(?P<entry>.*))?", re.IGNORECASE)
_REPO_CODE = re.compile(r"(?P<repo>(?:https?://)?[^:]+):(?P<entry>[^:]+:[^:]+)")
_SHIPPED_HTTP = re.compile(r"http:(?!//)(?P<name>.*)")


def pin_detector(
    detector: str, machine_classes: list[str], models: list[str], settings: list[str], **code_options: Any
) -> Spec:
    """Pin the detector that the command line names: an entry point, a built-in, an HTTP detector or weights.

    `code_options` are those of `pin_code`, and make sense for an entry point only.
    """
    with explaining_paths(detector, *models):
        return _pin(detector, machine_classes, models, settings, **code_options)


@contextmanager
def explaining_paths(*names: str) -> Iterator[None]:
    """When the Hub does not know one of these names, add what is here under it, since a path may have been meant."""
    try:
        yield
    except (InputError, Failure) as error:
        for argument in names:
            code = _REPO_CODE.fullmatch(argument)
            name = code["repo"] if code else argument
            if says_not_found(str(error), name):
                if Path(name).is_dir():
                    raise InputError(f"{error} An entry point cannot use the folder {name}.") from None
                raise InputError(f"There is no folder called {name} here. {error}") from None
        raise


def _pin(
    detector: str, machine_classes: list[str], models: list[str], settings: list[str], **code_options: Any
) -> Spec:
    """Tell which kind of detector is named, refuse the options that are for another kind, and pin it."""
    has_code_options = any(value not in (None, []) for value in code_options.values())
    if description := description_file(detector):
        if machine_classes or models or settings or has_code_options:
            raise InputError(f"An HTTP detector takes no options. Its settings are in its description, {description}.")
        return pin_http(description)
    if code := code_source(detector):
        if machine_classes or settings:
            raise InputError("--machine-class is for a classifier and --set for a built-in, not for an entry point.")
        return pin_code(*code, models=models, **code_options)
    if has_code_options:
        raise InputError("--requirement, --scale and --lower-is-machine are for an entry point only.")
    if detector.startswith("builtin:"):
        return pin_builtin(detector.removeprefix("builtin:"), list(map(source_of, models)), assignments(settings))
    if models:
        raise InputError("--model is for a built-in or an entry point only.")
    try:
        return pin_weights(source_of(detector), _classes(machine_classes), own=assignments(settings))
    except UnclearClassesError as error:
        if len(error.names) == 1:
            how = "0 if a high output means machine, or none if it means human"
        else:
            how = "and its number"
        raise InputError(f"{error} Pass --machine-class {how}.") from None


def description_file(detector: str) -> Path | None:
    """Return the description that an argument names, as http:NAME or a path. None if it is not an HTTP detector."""
    if shipped := _SHIPPED_HTTP.fullmatch(detector):
        if shipped["name"] not in fixtures.HTTP_DESCRIPTIONS:
            names = ", ".join(f"http:{name}" for name in fixtures.HTTP_DESCRIPTIONS)
            raise InputError(f"There is no {detector!r:.60}. Choose from {names}, or give the path of a .toml file.")
        return fixtures.HTTP_DESCRIPTIONS[shipped["name"]]
    path = Path(detector)
    if path.suffix.lower() != ".toml" or path.is_dir():
        return None
    return path if path.exists() or ":" not in detector else None  # else a URL, or an entry point such as a.py:b.toml


def predictions_file(name: str) -> Path | None:
    """Return the prediction file that an argument names. None if its name is not that of one."""
    path = Path(name)
    if path.suffix.lower() not in predictions.SUFFIXES or path.is_dir():
        return None
    if not path.is_file():
        raise InputError(f"{name} does not exist.")
    return path


def source_of(name: str) -> str | Path:
    """Read a name as a folder or zip on this machine, or else as a Hub id."""
    path = Path(name)
    if path.is_dir() or (path.suffix.lower() == ".zip" and path.is_file()):
        return path
    if path.suffix.lower() == ".zip":
        raise InputError(f"{name} does not exist.")
    if name.startswith((".", "/", "~")):
        raise InputError(f"{name} is not a folder.")
    return name


def assignments(settings: list[str]) -> dict[str, str]:
    """Parse the values of --set into settings by name."""
    if not all("=" in setting for setting in settings):
        raise InputError("--set takes NAME=VALUE, such as epochs=2.")
    pairs = (setting.split("=", 1) for setting in settings)
    return {name.strip().lower().replace("-", "_"): value for name, value in pairs}


def code_source(detector: str) -> tuple[str | Path, str] | None:
    """Return the file or repository, and the entry point in it, that an argument names. None if it is not code."""
    file = _FILE.fullmatch(detector)
    if not file:
        in_repo = _REPO_CODE.fullmatch(detector)
        return (in_repo["repo"], in_repo["entry"]) if in_repo else None
    path, entry = Path(file["path"]), file["entry"] or ""
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    if not entry and _holds_weights(path):
        return None
    if not entry:
        raise InputError(f"Name the entry point too, as {path}:{'' if path.suffix == '.py' else 'module:'}callable.")
    if path.suffix == ".py" and ":" not in entry:  # a lone file is its own module
        entry = f"{path.stem}:{entry}"
    return path, entry


def _holds_weights(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not any(name.endswith(".py") for name in uploads.contents(path))


def _classes(values: list[str]) -> list[int] | None:
    """Parse the values of --machine-class. "none" gives an empty list, and no value at all gives None."""
    if values == ["none"]:
        return []
    if not all(value.isdecimal() for value in values):
        raise InputError("--machine-class takes a class's number, or none.")
    return [int(value) for value in values] or None
