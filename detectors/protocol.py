"""What every detector is: texts in, one score per text out."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

Scale = Literal["probability", "logit", "raw"]
Precision = Literal["fp32", "bf16", "fp16", "nf4"]
# "smallest" is 16 bits even on a CPU that has to emulate them.
PrecisionOption = Precision | Literal["fastest", "smallest"]


class Detector(Protocol):
    """A function, or an instance of a class that is built once. A score depends on its own text alone.

    Two optional attributes say how to read the scores: `scale` (a `Scale`, by default "probability") and
    `higher_is_machine` (by default true).

    Detectboard's own detectors that run a pretrained model also take a `precision` option, and report
    `precision`, `on_gpu` and `truncated`, the number of texts in the last call that were cut short.
    Those that can say why they gave a score have `explain(text) -> Evidence`, and those that can share
    a pass of their model have `extract` and `score_features`, which `detectors.passes` describes.
    """

    def __call__(self, texts: list[str], /) -> Sequence[float]: ...


class UsesBackbone:
    """A mixin for a detector that holds a model as `backbone`, and reports that model's state as its own."""

    backbone: Any
    precision = property(lambda self: self.backbone.precision)
    on_gpu = property(lambda self: self.backbone.on_gpu)
    truncated = property(lambda self: self.backbone.truncated)


class Evidence(NamedTuple):
    """What moved one score. A part is (start, end, contribution, value), and a positive contribution means machine.

    `start` and `end` are offsets in the text or, for a feature, both its number. `value` is the feature's value or
    the token's surprise. Where contributions add up to the score, `base` is what they start from.
    """

    base: float
    parts: list[tuple[int, int, float, float]]


class UntrainedWeightsError(Exception):
    """The checkpoint lacks weights that the library would otherwise fill with random numbers."""


class UnfitModelError(Exception):
    """The checkpoint cannot be used in this way. The message says why."""


class UnfitDataError(Exception):
    """The training texts cannot train this detector. The message says why."""
