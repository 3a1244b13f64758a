"""A detector, pinned: everything needed to run the same thing again."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from detectors.protocol import Scale
from detectors.registry import BUILTINS, CLASSIFIER_ENTRY
from evaluator.hub.repos import Repo


@dataclass(frozen=True)
class Spec:
    """`repo` or `path` holds a classifier's checkpoint or an entry point's code.

    `path` is a place on this host, so it is never stored. `scale` and `higher_is_machine`, where set, override what
    the code declares.
    """

    kind: Literal["builtin", "classifier", "code"]
    builtin: str = ""
    entry: str = ""
    repo: Repo | None = None
    path: Path | None = None
    machine_classes: list[int] | None = None
    pickles: bool = False
    models: list[Repo] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    scale: Scale | None = None
    higher_is_machine: bool | None = None

    @property
    def entry_point(self) -> str:
        if self.kind == "builtin":
            return BUILTINS[self.builtin].entry
        return CLASSIFIER_ENTRY if self.kind == "classifier" else self.entry

    @property
    def needs_sandbox(self) -> bool:
        return self.kind == "code" or self.pickles

    @property
    def tuned(self) -> bool:
        """Whether Detectboard's own code runs the model, and so chooses its precision and batches."""
        return self.kind == "classifier" or (self.kind == "builtin" and BUILTINS[self.builtin].model is not None)

    @property
    def trains(self) -> bool:
        return self.kind == "builtin" and BUILTINS[self.builtin].trains

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "path"}

    @classmethod
    def from_json(cls, stored: dict[str, Any], path: Path | None = None) -> Self:
        repos: dict[str, Any] = {
            "repo": stored["repo"] and Repo(**stored["repo"]),
            "models": [Repo(**m) for m in stored["models"]],
        }
        return cls(**(stored | repos), path=path)
