"""What the registry says of a built-in detector."""

from dataclasses import dataclass, field
from typing import Any, Literal

Explanation = Literal["gradients", "shap", "surprise", "weights", "removal"]

CLASSIFIER_ENTRY = "detectors.classifier:Classifier"


@dataclass(frozen=True)
class Builtin:
    """One member of a family: the family's entry point and trainer, and the configuration that sets it apart.

    Both get `variant`, which is fixed, and `options`, which a user may set. The trainer also gets `settings`.
    `models` are Hub repositories, whose folders they get. `needs` are modules that only an extra installs.
    """

    title: str
    description: str
    family: str
    entry: str
    trainer: str = ""
    models: tuple[str, ...] = ()
    variant: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    machine_classes: tuple[int, ...] | None = None
    explanation: Explanation = "removal"
    # Entered on every release unasked. These few fill a new board within minutes.
    first: bool = False
    # `large` is too slow for a CPU. `needs_gpu` is too large for its memory too.
    large: bool = False
    needs_gpu: bool = False

    @property
    def is_endpoint(self) -> bool:
        return "url" in self.options

    def must_train(self, options: dict[str, Any]) -> bool:
        """A judge has something to learn only if it shows examples or uses a task prior."""
        if "prompting" in self.variant:
            return self.variant["prompting"] == "few-shot" or (self.options | options).get("prior") == "task"
        return bool(self.trainer)
