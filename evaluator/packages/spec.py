"""A detector, pinned: everything needed to run the same thing again."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from detectors.builtin import CLASSIFIER_ENTRY, Builtin, Explanation
from detectors.http.description import Description
from detectors.protocol import Scale
from detectors.registry import BUILTINS
from evaluator.errors import InputError
from evaluator.hub.repos import Repo
from evaluator.records import Json

Model = Repo | Path
Option = bool | int | float | str
# A built-in's options or training settings, by name.
Options = dict[str, Option]


@dataclass(frozen=True)
class Spec:
    """What a detector is, and exactly which files it runs from.

    `repo` or `path` holds a classifier's checkpoint, what `train` wrote, or an entry point's code. For a built-in,
    `repo` is its first model. `path` is a place on this host, so it is never stored. A path among the `models` is
    either that too, or a folder within a trained detector. `scale` and `higher_is_machine`, where set, override what
    the code declares. With `pickles`, even a local run uses the sandbox if there is one. An HTTP detector's
    `options` are its description. `languages` are those that the detector's own files declare.
    A prediction file holds scores alone, so its spec says only what they mean.
    """

    kind: Literal["builtin", "classifier", "trained", "code", "http", "predictions"]
    builtin: str = ""
    entry: str = ""
    repo: Repo | None = None
    path: Path | None = None
    machine_classes: list[int] | None = None
    layout: Literal["standard", "custom", "adapter"] = "standard"
    pickles: bool = False
    models: list[Model] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    requirements: list[str] = field(default_factory=list)
    scale: Scale | None = None
    higher_is_machine: bool | None = None
    languages: list[str] = field(default_factory=list)

    @property
    def member(self) -> Builtin | None:
        """The built-in that this is, or was trained from."""
        return BUILTINS[self.builtin] if self.builtin else None

    @property
    def description(self) -> Description | None:
        """The description of the HTTP detector that this is."""
        return Description.model_validate(self.options) if self.kind == "http" else None

    @property
    def entry_point(self) -> str:
        return self.member.entry if self.member else self.entry or CLASSIFIER_ENTRY

    @property
    def bases(self) -> list[Model]:
        """The models that it runs or builds on."""
        return [self.repo, *self.models] if self.kind == "builtin" and self.repo else self.models

    @property
    def needs_sandbox(self) -> bool:
        return self.kind == "code"

    @property
    def is_local_code(self) -> bool:
        """Whether it is an entry point in a file, which whoever named that file may choose to run unconfined."""
        return self.kind == "code" and self.repo is None

    @property
    def runs_pretrained(self) -> bool:
        """Whether Detectboard's own code runs a pretrained model, and so chooses its precision and batches."""
        return bool(self.member.models) if self.member else self.kind == "classifier"

    @property
    def trains(self) -> bool:
        """Whether it has to be trained before it can score."""
        return self.kind == "builtin" and BUILTINS[self.builtin].must_train(self.options)

    @property
    def is_endpoint(self) -> bool:
        """Whether it sends the texts to a server: it is an HTTP detector or an endpoint judge."""
        return self.kind == "http" or (self.member is not None and self.member.is_endpoint)

    @property
    def is_submittable(self) -> bool:
        """Whether it is of a kind that users submit, and so is held to the public check and the tests of integrity."""
        return self.kind not in ("builtin", "http")

    @property
    def explanation(self) -> Explanation:
        """The method by which its scores are explained. Raises `InputError` if there is none."""
        if self.kind == "http":
            raise InputError(
                "An HTTP detector cannot be explained: that would send, and pay for, many edited copies of each text."
            )
        if self.member:
            return self.member.explanation
        return "gradients" if self.kind == "classifier" else "removal"

    def fingerprint(self, upload_sha256: str) -> str:
        """Return a hash that is equal for two specs that would run the same thing, however their models were named."""
        sources = [
            (model.id, model.commit) if isinstance(model, Repo) else str(model) for model in (self.repo, *self.models)
        ]
        facts = self.to_json() | {"repo": None, "models": sources, "requirements": sorted(self.requirements)}
        del facts["languages"]  # they describe it, and change no score
        return hashlib.sha256(json.dumps([facts, upload_sha256], sort_keys=True).encode()).hexdigest()

    def to_json(self) -> Json:
        """Return the spec as it is stored, without its `path`."""
        stored = {name: value for name, value in asdict(self).items() if name != "path"}
        return stored | {"models": [asdict(model) if isinstance(model, Repo) else str(model) for model in self.models]}

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        repos: Json = {
            "repo": stored["repo"] and Repo(**stored["repo"]),
            "models": [Path(model) if isinstance(model, str) else Repo(**model) for model in stored["models"]],
        }
        return cls(**(stored | repos))
