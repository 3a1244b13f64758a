"""The record that describes a built-in detector in the registry."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from detectors.languages import ENGLISH_ONLY

Explanation = Literal["gradients", "shap", "surprise", "weights", "removal"]

# The values that a user may change with `--set`, by name.
Options = dict[str, bool | int | float | str]

CLASSIFIER_ENTRY = "detectors.classifier:Classifier"
# The likelihood methods that one pass of the same models serves.
LIKELIHOOD_PASSES = (
    ("perplexity", "log-rank", "gltr", "fast-detectgpt"),
    ("binoculars", "ensemble"),
    ("contrast", "contrast-variance"),
)


def pass_of(method: str) -> tuple[str, ...]:
    """Return the likelihood methods that share a pass with this one, itself included."""
    return next(names for names in LIKELIHOOD_PASSES if method in names)


@dataclass(frozen=True, kw_only=True)
class Builtin:
    """One member of a family: the family's entry point and trainer, and the configuration that sets it apart."""

    # For display only.
    title: str
    description: str
    family: str

    # "module:name" of the detector and, if it is trained, of the function that trains it.
    entry: str
    trainer: str = ""
    # Hub repositories. The detector and the trainer get their folders.
    models: tuple[str, ...] = ()
    # Arguments of both the detector and the trainer. `variant` is fixed, and a user may set `options`.
    variant: Mapping[str, str | list[str]] = field(default_factory=dict)
    options: Options = field(default_factory=dict)
    # The trainer's hyperparameters, which a user may set too.
    settings: Options = field(default_factory=dict)
    # Modules that only an extra installs.
    needs: tuple[str, ...] = ()
    # For a classifier, the indices of the classes that mean machine.
    machine_classes: tuple[int, ...] | None = None
    explanation: Explanation = "removal"
    # The languages that it is made for. With none, it takes those of the text that it is trained on, if it is trained.
    languages: tuple[str, ...] = ENGLISH_ONLY
    # The public corpora that its shipped numbers were fitted on, by the names that recipes give their sources.
    trained_on: tuple[str, ...] = ()

    # Its trainer fits a classifier to the labels, as opposed to a scaling, a prior or a constant.
    learns_from_labels: bool = False
    # It counts English words or parses English, whichever model it is given.
    has_english_features: bool = False
    # It asks a chat model who wrote the text.
    is_judge: bool = False
    # It is a torch network that starts from no pretrained model.
    trains_from_scratch: bool = False
    # It is entered on every release by default. These few fill a new board within minutes.
    first: bool = False
    # It is too slow for a CPU.
    large: bool = False
    # It is too large for a CPU host's memory as well.
    needs_gpu: bool = False

    @property
    def uses_gpu(self) -> bool:
        """Whether it runs on torch, and so takes a GPU where there is one."""
        return bool(self.models) or self.trains_from_scratch

    @property
    def is_endpoint(self) -> bool:
        """Whether it sends texts to a server instead of running a model."""
        return "url" in self.options

    @property
    def shared_pass(self) -> str:
        """The name of what it extracts with its models, if other built-ins can read the same. Otherwise it is empty."""
        if not self.models:
            return ""
        return (
            pass_of(self.variant["methods"][0])[0]
            if "methods" in self.variant
            else str(self.variant.get("features", ""))
        )

    def must_train(self, options: Mapping[str, object]) -> bool:
        """Return whether it has to be trained before it can score with these options.

        A judge has something to learn only if it shows examples or uses a task prior.
        """
        if self.is_judge:
            prior = options.get("prior", self.options.get("prior"))
            return self.variant["prompting"] == "few-shot" or prior == "task"
        return bool(self.trainer)
