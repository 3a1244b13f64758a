"""A loaded detector, and the rules that its scores must meet on any text."""

import hashlib
import hmac
import json
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import psutil

from detectors.passes import Features, PassCache
from detectors.protocol import Precision
from evaluator.errors import Failure, Reason
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import Workspace
from evaluator.sandbox.child import DECLARATIONS
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.process import Process
from evaluator.sandbox.spare import Spare

TEXTS_PER_CALL = 64
MAX_TEXTS_PER_CALL = 512
# Texts times parameters: about ten seconds on two cores.
WORK_PER_CALL = 3 * 10**10
MAX_VECTOR_WIDTH = 8192
# The share of the memory that weights may fill. The rest is for activations and the libraries.
SHARE_FOR_WEIGHTS = 0.85
# How long an interrupted HTTP detector may take to save the answers that are on their way, and so already paid for.
HTTP_GRACE_SECONDS = 30

Progress = Callable[[float], None]
# Takes the texts of a call that has just ended, and their scores.
OnCall = Callable[[list[str], np.ndarray], None]
# By a hash of the call: its scores as little-endian doubles in hexadecimal, and the count of texts truncated.
FinishedCalls = dict[str, tuple[str, int]]


class Scores(NamedTuple):
    values: np.ndarray
    truncated: int


def shuffled(texts: Iterable[str], secret: bytes = b"") -> list[str]:
    """Return the distinct texts, in an order that depends on nothing but their content and the secret."""
    return sorted(set(texts), key=lambda text: hmac.digest(secret, text.encode(), hashlib.sha256))


class Scorer:
    """A detector in its child process. After `load`, it knows what the detector declared.

    `finished_calls` holds the answer to each call made. Given those of an interrupted job, it does not ask again.
    Where `passes` has a folder, it takes from there the features that another detector has extracted already.
    """

    score_scale: ScoreScale
    precision: Precision | None
    on_gpu: bool

    def __init__(
        self,
        spec: Spec,
        workspace: Workspace,
        confinement: Confinement,
        watch: Callable[[], None] = lambda: None,
        spare: Spare | None = None,
    ) -> None:
        if spec.is_endpoint:  # Detectboard's own code, which needs the network, the key and any proxy settings
            confinement = replace(confinement, mode="user")
        is_users_own = confinement.mode == "user" and spec.is_local_code
        if spec.needs_sandbox and confinement.mode != "sandbox" and not is_users_own:
            raise Failure(Reason.NO_SANDBOX)
        self.finished_calls: FinishedCalls | None = None
        self.passes = PassCache(None)
        self.seconds_scoring = 0.0
        self.spec, self.workspace, self.sandboxed = spec, workspace, confinement.mode == "sandbox"
        self.parameters = workspace.parameters()
        self.fits_in_fp32 = not spec.runs_pretrained or 4 * (self.parameters or 0) <= SHARE_FOR_WEIGHTS * _memory(
            confinement
        )
        self._confinement, self._watch = confinement, watch
        self.process = (spare and spare.process_for(workspace, watch)) or self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            if self.spec.kind == "http":
                self.process.interrupt(HTTP_GRACE_SECONDS)
        finally:
            self.process.close()
            self.workspace.holds.close()

    def load(self, precision: str | None = "fp32", entry: str | None = None) -> None:
        """Build the detector, replacing any built before. Only Detectboard's own models take a precision."""
        if self.sandboxed and self.workspace.hub_cache.exists():
            self.process.ask({"do": "pin_hub_cache", "folder": str(self.workspace.hub_cache)}, 0, seconds=60)
        options = self.workspace.options | ({"precision": precision} if self.spec.runs_pretrained else {})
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
        self.score_scale = ScoreScale(self.spec.scale or scale, higher_is_machine)

    def fastest_precision(self) -> Precision:
        """Return the precision that "fastest" stands for in the child, without loading a model to find out."""
        (code,), _ = self.process.ask({"do": "fastest_precision"}, 1, self.process.limits.load_seconds)
        return DECLARATIONS["precision"][int(code)]

    def load_widest(self) -> None:
        """Load the detector in fp32, or in 16 bits if only they fit."""
        self.load("fp32" if self.fits_in_fp32 else "smallest")

    def replace_process(self) -> None:
        """Start a new process, with no detector loaded."""
        self.process.close()
        self.process = self._start()

    def restart(self) -> None:
        """Load the detector as it is now in a new process, which remembers no text."""
        precision, score_scale = self.precision, self.score_scale
        self.replace_process()
        self.load(precision)
        self.score_scale = score_scale

    def used_gpu(self) -> bool:
        """Return whether the child says that it has computed on a GPU."""
        if self.spec.kind != "code" or not self._confinement.gpus:
            return self.on_gpu
        return bool(self.process.ask({"do": "used_gpu"}, 1, self.process.limits.call_seconds)[0][0])

    def score(
        self,
        texts: Sequence[str],
        progress: Progress = lambda share: None,
        on_call: OnCall = lambda texts, scores: None,
    ) -> Scores:
        """Score texts, reporting the share of the work done, which goes by characters.

        Each call to the detector holds texts of similar length, which spares any detector most of its padding.
        """
        size, seconds = self._call_limits()
        lengths = np.array([len(text) + 1 for text in texts])
        by_length = np.argsort(-lengths, kind="stable")
        values, truncated, done = np.empty(len(texts)), 0, 0
        for start in range(0, len(texts), size):
            call = np.sort(by_length[start : start + size])
            call_texts = [texts[index] for index in call.tolist()]
            scores, cut = self._call(call_texts, seconds)
            on_call(call_texts, scores)
            values[call] = scores
            truncated += cut
            done += int(lengths[call].sum())
            progress(float(done / lengths.sum()))
        return Scores(values, truncated)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Return a vector for each text, from one of Detectboard's own encoders."""
        calls = (list(texts[start : start + MAX_TEXTS_PER_CALL]) for start in range(0, len(texts), MAX_TEXTS_PER_CALL))
        replies = (
            self.process.ask({"do": "embed", "texts": call}, range(MAX_VECTOR_WIDTH * len(call)), math.inf)[0]
            for call in calls
        )
        return np.concatenate(list(replies)).reshape(len(texts), -1)

    def _start(self) -> Process:
        return Process(
            self.workspace,
            self._confinement,
            self._watch,
            is_own_code=self.spec.kind != "code",
            calls_endpoint=self.spec.is_endpoint,
        )

    def _call(self, texts: list[str], seconds: float) -> Scores:
        finished = {} if self.finished_calls is None else self.finished_calls
        key = hashlib.sha256(json.dumps([self.precision, self.on_gpu, texts]).encode()).hexdigest()
        if key not in finished:
            started = time.monotonic()
            scores, truncated = self._ask_for_scores(texts, seconds)
            self.seconds_scoring += time.monotonic() - started
            self._validate(scores, texts)
            finished[key] = (scores.astype("<f8").tobytes().hex(), truncated)
        stored, truncated = finished[key]
        return Scores(np.frombuffer(bytes.fromhex(stored), "<f8"), truncated)

    def _ask_for_scores(self, texts: list[str], seconds: float) -> tuple[np.ndarray, int]:
        if self.passes.folder is None:
            return self.process.ask({"do": "score", "texts": texts}, len(texts), seconds)

        def extract(texts: list[str]) -> Features:
            sizes = range(1, MAX_VECTOR_WIDTH * len(texts), len(texts))
            numbers, _ = self.process.ask({"do": "extract", "texts": texts}, sizes, seconds)
            return Features(numbers[1:].reshape(len(texts), -1), int(numbers[0]))

        table, truncated = self.passes.features(texts, self.precision, extract)
        request = {"do": "score_features", "table": table.tolist(), "truncated": truncated}
        return self.process.ask(request, len(texts), seconds)

    def _call_limits(self) -> tuple[int, float]:
        """Return the texts and seconds of one call. A small model gets more, since cores idle as each call ends."""
        seconds = self.process.limits.call_seconds
        if self.on_gpu:
            return MAX_TEXTS_PER_CALL, seconds
        affordable = WORK_PER_CALL // self.parameters if self.spec.runs_pretrained and self.parameters else 0
        size = min(max(affordable, TEXTS_PER_CALL), MAX_TEXTS_PER_CALL)
        return size, seconds * size / TEXTS_PER_CALL

    def _validate(self, scores: np.ndarray, texts: Sequence[str]) -> None:
        faults = [(Reason.NOT_FINITE, ~np.isfinite(scores))]
        if self.score_scale.scale == "probability":
            faults.append((Reason.OUT_OF_RANGE, (scores < 0) | (scores > 1)))
        for reason, bad in faults:
            if bad.any():
                first = int(bad.argmax())
                raise Failure(reason, f"It gave {scores[first]:g} to the text that begins {texts[first][:60]!r}.")


def _memory(confinement: Confinement) -> float:
    """Return the bytes that a model must fit in. It passes through the host's memory on its way to a GPU."""
    on_gpu = [gpu.memory_bytes for gpu in confinement.gpus[:1] if gpu.memory_bytes]
    return min(confinement.limits.memory_bytes, psutil.virtual_memory().total, *on_gpu)
