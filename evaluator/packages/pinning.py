"""From what a user names to a pinned spec, refusing at once whatever can be seen not to work."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from detectors import labels
from detectors.protocol import Scale
from detectors.registry import BUILTINS
from evaluator.errors import Failure, InputError, Reason
from evaluator.hub import files, repos
from evaluator.packages import uploads
from evaluator.packages.requirements import parse_requirements
from evaluator.packages.spec import Spec

MOST_MODELS = 4
MOST_CLASSES = 1000

_ENTRY = re.compile(r"(?P<module>[\w-]+(?:\.[\w-]+)*?)(?:\.py)?:(?P<name>\w+(?:\.\w+)*)")


class UnclearClassesError(InputError):
    """The label names do not say which class is machine, so the submitter has to."""

    def __init__(self, model: str, names: list[str]) -> None:
        listed = ", ".join(f"{index} = {name:.40}" for index, name in enumerate(names[:20]))
        super().__init__(f"The labels of {model} ({listed}) do not say which class means machine-written.")
        self.names = names


def pin_builtin(name: str) -> Spec:
    """A built-in names its model's commit itself, so this needs no network."""
    if name not in BUILTINS:
        raise InputError(f"There is no built-in detector called {name!r}. Choose from: {', '.join(BUILTINS)}.")
    builtin = BUILTINS[name]
    classes = None if builtin.machine_classes is None else list(builtin.machine_classes)
    if builtin.model is None:
        return Spec("builtin", builtin=name)
    model, commit = repos.parse_reference(builtin.model)
    repo = repos.Repo(
        model, commit, ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"], model
    )
    return Spec("builtin", builtin=name, repo=repo, machine_classes=classes)


def pin_classifier(source: str | Path, machine_classes: list[int] | None = None, most_bytes: float = math.inf) -> Spec:
    """A sequence classifier on the Hub (a string) or in a folder (a path)."""
    if isinstance(source, Path):
        name, repo, path = str(source), None, source.resolve()
        needed, config = files.checkpoint_files(name, [f.name for f in source.iterdir()]), source / "config.json"
    else:
        repo, path = repos.pin(source, files.checkpoint_files, most_bytes), None
        name, needed, config = repo.id, repo.files, repos.download(repo, "config.json")
    names = _class_names(name, config)
    if machine_classes is None and (machine_classes := labels.machine_classes(names)) is None:
        raise UnclearClassesError(name, names)
    chosen = sorted(set(machine_classes))
    if not set(chosen) <= set(range(len(names))):
        raise InputError(f"{name} has classes 0 to {len(names) - 1} only.")
    if len(names) > 1 and len(chosen) in (0, len(names)):
        raise InputError(f"At least one class of {name} must mean machine-written, and at least one human.")
    return Spec("classifier", repo=repo, path=path, machine_classes=chosen, pickles=files.has_pickles(needed))


def pin_code(
    source: str | Path,
    entry: str,
    *,
    models: Sequence[str] = (),
    requirements: Sequence[str] = (),
    scale: Scale | None = None,
    higher_is_machine: bool | None = None,
    most_bytes: float = math.inf,
) -> Spec:
    """An entry point in a Hub repository (a string), or in a .py file, zip or wheel (a path)."""
    if not (match := _ENTRY.fullmatch(entry.strip().replace("/", "."))):
        raise InputError(f"{entry!r:.100} is not an entry point. Write it as module:callable, such as detector:score.")
    if len(models) > MOST_MODELS:
        raise InputError(f"A detector may declare at most {MOST_MODELS} Hub models.")
    wanted = list(requirements)
    if isinstance(source, Path):
        repo, path, contents = None, source.resolve(), uploads.contents(source)
        wanted += uploads.wheel_requirements(source)
    else:
        repo, path = repos.pin(source, files.code_files, most_bytes), None
        contents = repo.files
    uploads.import_root(contents, match["module"])
    return Spec(
        "code",
        entry=f"{match['module']}:{match['name']}",
        repo=repo,
        path=path,
        requirements=parse_requirements(wanted),
        models=[repos.pin(model, files.model_files, most_bytes) for model in dict.fromkeys(models)],
        scale=scale,
        higher_is_machine=higher_is_machine,
    )


def _class_names(model: str, config_file: Path) -> list[str]:
    try:
        config: dict[str, Any] = json.loads(config_file.read_bytes())
        architectures = [str(name) for name in config.get("architectures") or []]
        named = {int(index): str(name) for index, name in (config.get("id2label") or {}).items()}
        count = len(named) or int(config.get("num_labels", 2))
    except (ValueError, TypeError, AttributeError, RecursionError, OverflowError):
        raise InputError(f"The config.json of {model} is not a valid model configuration.") from None
    if architectures and not any(name.endswith("ForSequenceClassification") for name in architectures):
        raise Failure(Reason.UNTRAINED_HEAD, f"{model} was saved as {architectures[0]:.80}.")
    if not 0 < count <= MOST_CLASSES:
        raise InputError(f"{model} has {count:,} classes. A detector has between 1 and {MOST_CLASSES:,}.")
    return [named.get(index, f"LABEL_{index}") for index in range(count)]
