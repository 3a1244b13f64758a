"""A loaded detector, and the rules that its scores must meet on any text."""

import hashlib
import hmac
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from detectors.protocol import Precision
from evaluator.errors import Failure, Reason
from evaluator.metrics.reading import Reading
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import Workspace
from evaluator.sandbox.child import DECLARATIONS
from evaluator.sandbox.process import Confinement, Process

TEXTS_PER_CALL = 64
MOST_TEXTS_PER_CALL = 512
# Texts times parameters: about ten seconds on two cores.
WORK_PER_CALL = 3 * 10**10
WIDEST_VECTOR = 8192

Progress = Callable[[float], None]


class Scores(NamedTuple):
    values: np.ndarray
    truncated: int


def shuffled(texts: Iterable[str], secret: bytes = b"") -> list[str]:
    """The distinct texts, in an order that depends on nothing but their content and the secret."""
    return sorted(set(texts), key=lambda text: hmac.digest(secret, text.encode(), hashlib.sha256))


class Scorer:
    """A detector in its child process. After `load`, it knows what the detector declared."""

    reading: Reading
    precision: Precision | None
    on_gpu: bool

    def __init__(
        self, spec: Spec, workspace: Workspace, confinement: Confinement, watch: Callable[[], None] = lambda: None
    ) -> None:
        if spec.is_endpoint:  # Detectboard's own code, which needs the network, the key and any proxy settings
            confinement = replace(confinement, mode="user")
        self.spec, self.workspace, self.sandboxed = spec, workspace, confinement.mode == "sandbox"
        self.parameters = workspace.parameters()
        self.process = Process(workspace, confinement, watch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.process.close()
        self.workspace.holds.close()

    def load(self, precision: str | None = "fp32", entry: str | None = None) -> None:
        """Build the detector, replacing any built before. Only the tuned path has a precision to choose."""
        options = self.workspace.options | ({"precision": precision} if self.spec.tuned else {})
        request = {
            "do": "load",
            "entry": entry or self.spec.entry_point,
            "options": options,
            "own": self.spec.kind != "code",
        }
        codes, _ = self.process.ask(request, len(DECLARATIONS), self.process.limits.load_seconds)
        choices = list(zip(DECLARATIONS.values(), codes.tolist(), strict=True))
        if any(code not in range(len(values)) for values, code in choices):
            raise Failure(Reason.BAD_DECLARATION)
        scale, higher_is_machine, self.precision, self.on_gpu = (values[int(code)] for values, code in choices)
        if self.spec.higher_is_machine is not None:
            higher_is_machine = self.spec.higher_is_machine
        self.reading = Reading(self.spec.scale or scale, higher_is_machine)

    def score(self, texts: Sequence[str], progress: Progress = lambda share: None) -> Scores:
        """Score texts, reporting the share of the work done, which goes by characters.

        Each call to the detector holds texts of similar length, which spares any detector most of its padding.
        """
        size, seconds = self._call_limits()
        lengths = np.array([len(text) + 1 for text in texts])
        by_length = np.argsort(-lengths, kind="stable")
        values, truncated, done = np.empty(len(texts)), 0, 0
        for start in range(0, len(texts), size):
            call = np.sort(by_length[start : start + size])
            request = {"do": "score", "texts": [texts[index] for index in call]}
            scores, cut = self.process.ask(request, len(call), seconds)
            self._validate(scores, request["texts"])
            values[call], truncated, done = scores, truncated + cut, done + lengths[call].sum()
            progress(float(done / lengths.sum()))
        return Scores(values, truncated)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A vector for each text, from one of Detectboard's own encoders."""
        calls = (
            list(texts[start : start + MOST_TEXTS_PER_CALL]) for start in range(0, len(texts), MOST_TEXTS_PER_CALL)
        )
        replies = (
            self.process.ask({"do": "embed", "texts": call}, range(WIDEST_VECTOR * len(call)), math.inf)[0]
            for call in calls
        )
        return np.concatenate(list(replies)).reshape(len(texts), -1)

    def _call_limits(self) -> tuple[int, float]:
        """The texts and seconds of one call. A small model gets more of both, since cores idle as each call ends."""
        seconds = self.process.limits.call_seconds
        if self.on_gpu:
            return MOST_TEXTS_PER_CALL, seconds
        affordable = WORK_PER_CALL // self.parameters if self.spec.tuned and self.parameters else 0
        size = min(max(affordable, TEXTS_PER_CALL), MOST_TEXTS_PER_CALL)
        return size, seconds * size / TEXTS_PER_CALL

    def _validate(self, scores: np.ndarray, texts: Sequence[str]) -> None:
        faults = [(Reason.NOT_FINITE, ~np.isfinite(scores))]
        if self.reading.scale == "probability":
            faults.append((Reason.OUT_OF_RANGE, (scores < 0) | (scores > 1)))
        for reason, bad in faults:
            if bad.any():
                first = int(bad.argmax())
                raise Failure(reason, f"It gave {scores[first]:g} to the text that begins {texts[first][:60]!r}.")
