"""The things that are compared on a user's data: detectors to run, and scores that were made elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from detectors.protocol import Scale

if TYPE_CHECKING:
    from evaluator.local.run import LocalRun
    from evaluator.local.sending import Outgoing

FileScale = Literal[Scale, "percent"]
# It is told what would leave the machine, and may raise to prevent that.
BeforeSending = Callable[["Outgoing"], None]


@dataclass(frozen=True)
class ScoreFile:
    """Scores in the `column` of anything that the reader takes. Without a `scale`, their range decides it."""

    data: Any
    column: str = "score"
    scale: FileScale | None = None
    higher_is_machine: bool = True


@dataclass(frozen=True)
class Item:
    """One row of a comparison."""

    name: str
    source: "LocalRun | ScoreFile"
    threshold: float | None = None
