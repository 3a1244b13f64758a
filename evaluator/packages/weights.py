"""Pinning a detector that is weights alone: a classifier, an adapter, or a folder that `train` wrote."""

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from detectors import labels
from evaluator.errors import Failure, InputError, Reason
from evaluator.hub import files, repos
from evaluator.packages import trained, uploads
from evaluator.packages.builtins import builtin_named, check_endpoint
from evaluator.packages.spec import Spec
from evaluator.records import Json

MAX_CLASSES = 1000
MERGEABLE = ("LORA", "ADALORA", "IA3", "LOHA", "LOKR")
MAX_HEADER_BYTES = 2**24

_NOT_A_CLASSIFIER = re.compile(r".*(LM|LMHeadModel|PreTraining|TokenClassification|Answering|Generation|Choice)")

Read = Callable[[str], bytes]
ReadStart = Callable[[str, int], bytes]


class _Source(NamedTuple):
    """A repository, folder or zip: the files that its detector needs, and how to read all or the start of one."""

    spec: Spec
    name: str
    needed: list[str]
    read: Read
    read_start: ReadStart


class UnclearClassesError(InputError):
    """The label names do not say which class is machine, so the submitter has to."""

    def __init__(self, model: str, names: list[str]) -> None:
        listed = ", ".join(f"{index} = {name:.40}" for index, name in enumerate(names[:20]))
        super().__init__(f"The labels of {model} ({listed}) do not say which class means machine-written.")
        self.names = names


def pin_weights(
    source: str | Path,
    machine_classes: list[int] | None = None,
    max_bytes: float = math.inf,
    *,
    own: Mapping[str, Any] | None = None,
) -> Spec:
    """Pin a detector that is on the Hub (a string), or in a folder or zip (a path).

    `own` is given when users run this for themselves, and holds their options. Only then may it be an endpoint.
    """
    spec, name, needed, read, read_start = _open(source, max_bytes)
    if files.MANIFEST in needed:
        return _pin_trained(spec, name, trained.read_manifest(name, read(files.MANIFEST)), max_bytes, own)
    if own:
        raise InputError("--set is for a built-in, not for a classifier.")
    config = _read_config(name, "config.json", read) if "config.json" in needed else None
    spec = replace(spec, languages=trained.declared_languages(config or {}))
    if files.ADAPTER in needed:
        spec, config = _pin_adapter(spec, name, _read_config(name, files.ADAPTER, read), config, max_bytes)
        classes = _saved_class_count(name, read_start)
        if classes is not None and classes != len(_class_names(name, config)):
            config = {"num_labels": classes}  # the names were those of another head
    elif config is not None and _has_custom_head(name, config):
        return _pin_custom_head(spec, name, needed, config, machine_classes)
    else:
        files.checkpoint_files(name, needed)
    chosen = _machine_classes(name, _class_names(name, config or {}), machine_classes)
    return replace(spec, machine_classes=chosen, pickles=spec.pickles or files.has_pickles(needed))


def _open(source: str | Path, max_bytes: float) -> _Source:
    """List the files that the detector needs, without downloading or unpacking any."""
    if not isinstance(source, Path):
        repo = repos.pin(source, files.detector_files, max_bytes)
        return _Source(
            Spec("classifier", repo=repo),
            repo.id,
            repo.files,
            read=lambda file: repos.download(repo, file).read_bytes(),
            read_start=partial(repos.read_start, repo),
        )
    spec = Spec("classifier", path=source.resolve())
    if source.is_dir():
        return _Source(
            spec,
            str(source),
            files.detector_files(str(source), files.listing(source)),
            read=lambda file: (source / file).read_bytes(),
            read_start=lambda file, size: _read_start(source / file, size),
        )
    root, inside = files.unwrapped(uploads.contents(source))
    return _Source(
        spec,
        source.name,
        files.detector_files(source.name, inside),
        read=lambda file: uploads.read(source, root + file, repos.MAX_CONFIG_BYTES),
        read_start=lambda file, size: uploads.read_start(source, root + file, size),
    )


def _read_start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _pin_trained(
    spec: Spec, name: str, manifest: trained.Manifest, max_bytes: float, user_options: Mapping[str, Any] | None
) -> Spec:
    """Pin a folder that `train` wrote. Its settings are fixed, except for an endpoint's url."""
    options = dict(user_options or {})
    if builtin_named(manifest.name).is_endpoint:
        if user_options is None:
            raise InputError(f"{name} would send hidden text to an endpoint. Only staff can run such a detector.")
        url = options.pop("url", "")
        check_endpoint(url)
        manifest.options["url"] = url
    if options:
        raise InputError(f"{name} keeps the settings that it was trained with.")
    models = trained.pin_models(manifest, max_bytes, signed_in=user_options is not None)
    pickles = any(files.has_pickles(model.files) for model in models if isinstance(model, repos.Repo))
    return replace(
        spec,
        kind="trained",
        builtin=manifest.name,
        models=list(models),
        options=manifest.options,
        pickles=pickles,
        languages=trained.declared_languages(manifest.training),
    )


def _pin_adapter(spec: Spec, name: str, adapter: Json, config: Json | None, max_bytes: float) -> tuple[Spec, Json]:
    """Pin a PEFT adapter's base model. Also return the configuration: the adapter's, or else the base's."""
    if adapter.get("peft_type") not in MERGEABLE:
        raise InputError(f"{name} is an adapter that cannot be merged. These can: {', '.join(MERGEABLE)}.")
    if adapter.get("task_type") not in ("SEQ_CLS", None):
        raise Failure(Reason.UNTRAINED_HEAD, f"{name} is an adapter for {adapter['task_type']!s:.40}.")
    reference = f"{adapter.get('base_model_name_or_path')}@{adapter.get('revision') or 'main'}"
    try:
        base = repos.pin(reference, files.checkpoint_files, max_bytes)
    except InputError as error:
        raise InputError(f"The base model of {name} cannot be used. {error}") from None
    if config is None:
        config = _read_config(base.id, "config.json", lambda file: repos.download(base, file).read_bytes())
    return replace(spec, layout="adapter", models=[base], pickles=files.has_pickles(base.files)), config


def _saved_class_count(name: str, read_start: ReadStart) -> int | None:
    """Count the classes of the head that an adapter saved, if it saved one.

    A safetensors file starts with the length of a JSON header, in eight bytes. The header gives each tensor's shape.
    """
    length = int.from_bytes(read_start(files.ADAPTER_WEIGHTS, 8), "little")
    if length <= MAX_HEADER_BYTES:
        with suppress(ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            header = json.loads(read_start(files.ADAPTER_WEIGHTS, 8 + length)[8:])
            tensors = {key.removeprefix("base_model.model."): tensor for key, tensor in header.items()}
            return next((int(tensors[key]["shape"][0]) for key in labels.HEAD_WEIGHTS if key in tensors), None)
    raise InputError(f"The {files.ADAPTER_WEIGHTS} of {name} is not a valid safetensors file.")


def _has_custom_head(name: str, config: Json) -> bool:
    """Return whether the checkpoint's class is none of the library's.

    Its weights will show whether the layout is a known one.
    """
    saved_as = config.get("architectures") or []
    architectures = [str(each) for each in saved_as] if isinstance(saved_as, list) else []
    if "pretrain_checkpoint" in config and "model_type" not in config:
        return True
    if not architectures or any(each.endswith("ForSequenceClassification") for each in architectures):
        return False
    bare = re.sub(r"[\W_]", "", f"{config.get('model_type')}model")
    if _NOT_A_CLASSIFIER.fullmatch(architectures[0]) or architectures[0].lower() == bare:
        raise Failure(Reason.UNTRAINED_HEAD, f"{name} was saved as {architectures[0]:.80}.")
    return True


def _pin_custom_head(spec: Spec, name: str, needed: list[str], config: Json, classes: list[int] | None) -> Spec:
    """Pin a classifier whose head is in one of the known custom layouts, with a single logit."""
    if files.has_pickles(needed):
        raise InputError(f"{name} has a custom head, which is read from safetensors weights only.")
    if "model_type" in config:
        files.checkpoint_files(name, needed)
    else:
        spec = replace(spec, models=[repos.pin(str(config["pretrain_checkpoint"]), files.settings_files, math.inf)])
    names = _class_names(name, config)
    if classes is None:  # in both layouts the logit rises for machine text, unless its name says otherwise
        classes = [] if len(names) == 1 and labels.machine_classes(names) == [] else [0]
    return replace(spec, layout="custom", machine_classes=_machine_classes(name, names[:1], classes))


def _machine_classes(name: str, names: list[str], given: list[int] | None) -> list[int]:
    """Return the classes that mean machine: those `given`, or else those that the labels' names suggest."""
    if given is None:
        given = labels.machine_classes(names)
    if given is None:
        raise UnclearClassesError(name, names)
    chosen = sorted(set(given))
    if not set(chosen) <= set(range(len(names))):
        raise InputError(f"{name} has classes 0 to {len(names) - 1} only.")
    if len(names) > 1 and len(chosen) in (0, len(names)):
        raise InputError(f"At least one class of {name} must mean machine-written, and at least one human.")
    return chosen


def _read_config(model: str, file: str, read: Read) -> Json:
    """Read a JSON file that must hold an object."""
    try:
        return {**json.loads(read(file))}  # a TypeError unless it is an object
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"The {file} of {model} is not a valid model configuration.") from None


def _class_names(model: str, config: Json) -> list[str]:
    """List the names of a classifier's classes, as transformers would give them."""
    try:
        named = {int(index): str(name) for index, name in (config.get("id2label") or {}).items()}
        count = len(named) or int(config.get("num_labels", 2))
    except (ValueError, TypeError, AttributeError, OverflowError):
        raise InputError(f"The config.json of {model} is not a valid model configuration.") from None
    if not 0 < count <= MAX_CLASSES:
        raise InputError(f"{model} has {count:,} classes. A detector has between 1 and {MAX_CLASSES:,}.")
    return [named.get(index, f"LABEL_{index}") for index in range(count)]
