"""Pinning a Python entry point, refusing at once whatever can be seen not to work."""

import math
import re
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from detectors.protocol import Scale
from evaluator.errors import InputError
from evaluator.hub import files, repos
from evaluator.packages import uploads
from evaluator.packages.requirements import parse_requirements
from evaluator.packages.spec import Spec

MAX_MODELS = 4

_ENTRY = re.compile(r"(?P<module>[\w-]+(?:\.[\w-]+)*?)(?:\.py)?:(?P<name>\w+(?:\.\w+)*)")


def pin_code(
    source: str | Path,
    entry: str,
    *,
    models: Sequence[str] = (),
    requirements: Sequence[str] = (),
    scale: Scale | None = None,
    higher_is_machine: bool | None = None,
    max_bytes: float = math.inf,
) -> Spec:
    """Pin an entry point in a Hub repository (a string), or in a .py file, zip or wheel (a path)."""
    match = _ENTRY.fullmatch(unicodedata.normalize("NFC", entry).strip().replace("/", "."))
    if not match:
        raise InputError(f"{entry!r:.100} is not an entry point. Write it as module:callable, such as detector:score.")
    if (package := match["module"].partition(".")[0]) in sys.stdlib_module_names:
        raise InputError(
            f"Python has a module of its own called {package}, and only one of the two can be imported. "
            f"Give yours another name, such as my_{package}, in its file name and in the entry point."
        )
    if len(models) > MAX_MODELS:
        raise InputError(f"A detector may declare at most {MAX_MODELS} Hub models.")
    wanted = list(requirements)
    if isinstance(source, Path):
        repo, path = None, source.resolve()
        contents = uploads.contents(source)
        wanted += uploads.wheel_requirements(source)
    else:
        repo, path = repos.pin(source, files.code_files, max_bytes), None
        contents = repo.files
    uploads.import_root(contents, match["module"])
    return Spec(
        "code",
        entry=f"{match['module']}:{match['name']}",
        repo=repo,
        path=path,
        requirements=parse_requirements(wanted),
        models=[repos.pin(model, files.model_files, max_bytes) for model in dict.fromkeys(models)],
        scale=scale,
        higher_is_machine=higher_is_machine,
    )
