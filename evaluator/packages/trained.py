"""detector.json, which says what a folder written by `train` holds. Anyone may have written one."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from detectors.builtin import CLASSIFIER_ENTRY
from evaluator.errors import InputError
from evaluator.hub import repos
from evaluator.hub.files import MANIFEST
from evaluator.packages.builtins import builtin_named, parse_settings, pin_model, pin_own_model
from evaluator.packages.languages import from_tags
from evaluator.packages.spec import Model, Options
from evaluator.records import Json

FORMAT = 1


class Manifest(BaseModel):
    """The contents of detector.json.

    A model is a Hub repository at a commit or, if null, the folder `model-N` beside this file.
    """

    format: int
    name: str
    models: list[str | None]
    options: dict[str, str | bool | int | float]
    training: Json


def model_folder(index: int) -> Path:
    """Return where a trained detector keeps its copy of a model that is not on the Hub."""
    return Path(f"model-{index}")


def write_manifest(folder: Path, name: str, models: list[Model], options: Options, **training: Any) -> None:
    """Write detector.json. An endpoint's url is left out, since whoever runs the detector gives that."""
    references = [f"{model.id}@{model.commit}" if isinstance(model, repos.Repo) else None for model in models]
    kept = {key: value for key, value in options.items() if key != "url"}
    manifest = Manifest(format=FORMAT, name=name, models=references, options=kept, training=training)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n")


def declare_languages(checkpoint: Path, languages: list[str]) -> None:
    """Record a trained classifier's languages in its config.json, which goes wherever it does. Its card may not."""
    config = checkpoint / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"languages": languages}, indent=2) + "\n")


def declared_languages(record: Json) -> list[str]:
    """Return the languages in a classifier's configuration, or in the record of a detector's training."""
    listed = record.get("languages")
    return from_tags(listed[: repos.MAX_LANGUAGES]) if isinstance(listed, list) else []


def read_manifest(source: str, data: bytes) -> Manifest:
    """Parse detector.json, and check it against the built-in that it names."""
    try:
        fields = json.loads(data)
        if (version := fields["format"]) != FORMAT:
            raise InputError(f"{source} has detector format {version!r:.20}, and this Detectboard reads {FORMAT}.")
        manifest = Manifest.model_validate(fields)
    except (ValueError, ValidationError, LookupError, TypeError, RecursionError):
        raise InputError(f"The {MANIFEST} of {source} is not one that `detectboard train` wrote.") from None
    member = builtin_named(manifest.name)
    if not member.trainer or member.entry == CLASSIFIER_ENTRY or len(manifest.models) != len(member.models):
        raise InputError(f"The {MANIFEST} of {source} does not fit builtin:{manifest.name}.")
    # Where texts are sent is for whoever runs the detector to say.
    settable = {key: value for key, value in member.options.items() if key != "url"}
    manifest.options = parse_settings(manifest.name, settable, manifest.options)
    return manifest


def pin_models(manifest: Manifest, max_bytes: float, *, signed_in: bool) -> list[Model]:
    """Pin the models that a trained detector builds on.

    With `signed_in`, the host's token may fetch the built-in's own model, and no other.
    """

    def pin(index: int, reference: str | None) -> Model:
        """Pin one model, as the registry's own if it is that."""
        default = builtin_named(manifest.name).models[index]
        if reference is None:
            return model_folder(index)
        if (reference == default and "@" in default) or (signed_in and reference.partition("@")[0] == default):
            return pin_own_model(reference)
        return pin_model(reference, max_bytes)

    return [pin(index, reference) for index, reference in enumerate(manifest.models)]
