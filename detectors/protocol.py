"""What every detector is: texts in, one score per text out."""

from collections.abc import Sequence
from typing import Literal, Protocol

Scale = Literal["probability", "logit", "raw"]
Precision = Literal["fp32", "bf16", "fp16"]
PrecisionOption = Precision | Literal["fastest"]


class Detector(Protocol):
    """A function, or an instance of a class that is built once. A score depends on its own text alone.

    Two optional attributes say how to read the scores: `scale` (a `Scale`, by default "probability") and
    `higher_is_machine` (by default true).

    Detectors that run a model on the tuned path also take a `precision` option, and report
    `precision`, `on_gpu` and `truncated`, the number of texts in the last call that were cut short.
    """

    def __call__(self, texts: list[str], /) -> Sequence[float]: ...


class UntrainedWeightsError(Exception):
    """The checkpoint lacks weights that the library would otherwise fill with random numbers."""
