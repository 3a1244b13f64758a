"""A detector that is a Python object in the caller's own process, such as a function in a notebook."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from detectors.protocol import Detector
from evaluator.errors import Failure, Reason
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import Workspace
from evaluator.sandbox.child import DECLARATIONS
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import UNLIMITED
from evaluator.scoring.scorer import Scorer


class FunctionScorer(Scorer):
    """Holds a callable to the rules that any detector's scores must meet. Its own exceptions reach the caller."""

    def __init__(self, function: Detector, spec: Spec, workspace: Workspace) -> None:
        self._function = function
        super().__init__(spec, workspace, Confinement("user", UNLIMITED, gpus=[]))

    def _start(self) -> Any:
        return _InProcess(self._function)


class _InProcess:
    """Answers a scorer's requests as the child process would."""

    limits = UNLIMITED

    def __init__(self, function: Detector) -> None:
        self.function = function

    def ask(self, request: dict[str, Any], count: int, seconds: float) -> tuple[np.ndarray, int]:
        if request["do"] == "load":
            return np.array([self._declared(name, values) for name, values in DECLARATIONS.items()]), 0
        scores: Any = self.function(list(request["texts"]))
        if hasattr(scores, "tolist"):
            scores = scores.tolist()
        try:
            if isinstance(scores, Mapping | Set | bytes):
                raise TypeError
            values = np.array([0.0 + score for score in scores], dtype=float)
        except TypeError:
            raise Failure(Reason.NOT_NUMBERS, f"It returned {scores!r:.80}.") from None
        if len(values) != count:
            raise Failure(Reason.WRONG_COUNT, f"It returned {len(values):,} for {count:,} texts.")
        return values, 0

    def _declared(self, name: str, values: tuple[Any, ...]) -> int:
        value = getattr(self.function, name, values[0]) if name in ("scale", "higher_is_machine") else values[0]
        return values.index(value) if value in values else -1

    def take_log(self) -> str:
        return ""

    def close(self) -> None:
        pass
