"""Pinning a built-in, with the models and settings that a user chose."""

import importlib.util
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from detectors.builtin import Builtin
from detectors.judges.members import CHOICES
from detectors.protocol import Scale
from detectors.registry import BUILTINS, LICENCES
from evaluator.errors import Failure, InputError, Reason
from evaluator.hub import files, repos
from evaluator.packages.spec import Model, Option, Options, Spec

# Every model that the registry names at a commit has these.
USUAL_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
MAY_BE_ZERO = {"decay", "warmup", "dropout", "clip", "depth", "dead_zone"}
SHARES = {"dropout", "subsample", "dead_zone"}
SPACY_MODEL = "en_core_web_sm"


def builtin_named(name: str) -> Builtin:
    """Return the built-in of this name, or raise an `InputError` that lists them."""
    if name not in BUILTINS:
        raise InputError(f"There is no built-in detector called {name!r:.60}. Choose from: {', '.join(BUILTINS)}.")
    return BUILTINS[name]


def pin_builtin(name: str, models: Sequence[str | Path] = (), options: Mapping[str, Any] | None = None) -> Spec:
    """Return the spec of a built-in.

    `models` replace the built-in's own, in order. One that it names at a commit is pinned without the network.
    """
    member = builtin_named(name)
    if len(models) > len(member.models):
        raise InputError(f"builtin:{name} runs {len(member.models) or 'no'} models, and {len(models)} were given.")
    chosen = parse_settings(name, member.options, options or {})
    if member.is_endpoint:
        check_endpoint(str(chosen.get("url", "")))
    pinned = [*map(pin_model, models), *map(pin_own_model, member.models[len(models) :])]
    first = pinned.pop(0) if pinned and isinstance(pinned[0], repos.Repo) else None
    assert not isinstance(first, Path)
    classes = None if member.machine_classes is None else list(member.machine_classes)
    # Numbers that were fitted on its own models give no probability with others.
    scale: Scale | None = "raw" if models and member.trained_on else None
    return Spec(
        "builtin", builtin=name, repo=first, models=pinned, options=chosen, machine_classes=classes, scale=scale
    )


def pin_model(source: str | Path, max_bytes: float = math.inf) -> Model:
    """Pin a checkpoint that a user named: on the Hub (a string) or in a folder (a path)."""
    if not isinstance(source, Path):
        return repos.pin(source, files.checkpoint_files, max_bytes)
    files.checkpoint_files(str(source), [file.name for file in source.iterdir()])
    return source.resolve()


def pin_own_model(reference: str) -> repos.Repo:
    """Pin a model that the registry names.

    Some of the registry's models are gated, so these requests alone carry the host's token.
    """
    name, revision = repos.parse_reference(reference)
    if revision != "main" and any(reference in member.models for member in BUILTINS.values()):
        return repos.Repo(name, revision, USUAL_FILES, name, licence=LICENCES[name])
    return repos.pin(reference, files.checkpoint_files, math.inf, signed_in=True)


def parse_settings(name: str, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Options:
    """Validate the `given` settings, which may be strings as typed, and convert them to their defaults' types."""
    if unknown := [key for key in given if key not in defaults]:
        raise InputError(f"{name} has no setting called {unknown[0]!r:.40}. It has: {', '.join(defaults) or 'none'}.")
    return {key: _parse_setting(key, type(defaults[key]), str(value).strip()) for key, value in given.items()}


def check_endpoint(url: str) -> None:
    """Raise an `InputError` unless the url is an HTTP address with no secret in it."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError("An endpoint detector needs a url, such as http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query:
        raise InputError("The url cannot hold a password or a query. Put the key in DETECTBOARD_JUDGE_KEY.")


def require(modules: Sequence[str]) -> None:
    """Raise a `Failure` that says how to install any of these modules that is missing.

    The advice names the packages, not Detectboard's extras: on PyPI, its name could be anyone's.
    """
    missing = [module for module in modules if importlib.util.find_spec(module) is None]
    if not missing:
        return
    steps = []
    if packages := [module for module in missing if module != SPACY_MODEL]:
        steps.append(f"`python -m pip install {' '.join(packages)}`")
    if SPACY_MODEL in missing:
        steps.append(f"`python -m spacy download {SPACY_MODEL}`")
    raise Failure(Reason.MISSING_PACKAGE, f"In Detectboard's environment, run {' and then '.join(steps)}.")


def _parse_setting(key: str, kind: type, text: str) -> Option:
    """Convert one setting's text to its type, and check its range or choices."""
    choices = ("true", "false") if kind is bool else CHOICES.get(key)
    if choices:
        if text.lower() not in choices:
            raise InputError(f"{key} must be {' or '.join(choices)}.")
        return text.lower() == "true" if kind is bool else text.lower()
    if kind is str:
        return text
    try:
        number = kind(text)
    except ValueError:
        number = math.nan
    highest = 1 if key in SHARES else 10**9
    if not (0 < number <= highest or (number == 0 and key in MAY_BE_ZERO)):
        what = "a whole number" if kind is int else "a number"
        lowest = "from" if key in MAY_BE_ZERO else "above"
        raise InputError(f"{key} must be {what} {lowest} 0, up to {highest:,}.")
    return number
