"""`detectboard.load`: any detector that the command line can name, as a Python callable."""

import os
import sys
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Literal, Self

import numpy as np

from detectboard.naming import pin_detector
from detectors.protocol import Detector, Scale
from evaluator.data.layout import Layout
from evaluator.data.reading import Reader
from evaluator.errors import InputError
from evaluator.local.run import LocalRun
from evaluator.local.sending import Outgoing, outgoing
from evaluator.packages.spec import Option, Spec
from evaluator.scoring.scorer import Scorer


class LoadedDetector:
    """A detector that is pinned to its files. `evaluate`, `compare` and `score` take it in place of a name.

    Call it with a list of texts for their scores, which are higher for machine text: probabilities, unless its scores
    are raw. The first call starts its process, in full precision, and later calls reuse that until `close`.
    """

    def __init__(self, name: str, run: LocalRun) -> None:
        self.name, self.run = name, run
        self._scorer: Scorer | None = None
        self._process = ExitStack()
        weakref.finalize(self, self._process.close)

    def __repr__(self) -> str:
        return f"<Detector {self.name}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End its process, and free the model's memory."""
        self._scorer = None
        self._process.close()

    def __call__(self, texts: Sequence[str], /) -> list[float]:
        if isinstance(texts, str):
            raise InputError("A detector takes a list of texts. Put this one in a list.")
        if not len(texts):
            return []
        with Reader({"text": texts}, Layout(), "text", with_labels=False) as reader:
            checked = [text for batch in reader.batches() for text in batch.texts or []]
        if sent := outgoing(self.run.spec, checked):
            announce(sent)
        try:
            if not self._scorer:
                self._scorer = self._process.enter_context(self.run.started())
                self._scorer.load_widest()
            scores: np.ndarray = self._scorer.score(checked).values
        except BaseException:  # its process may be dead, or still busy with this call
            self.close()
            raise
        score_scale = self._scorer.score_scale
        probabilities = score_scale.probabilities(scores)
        return (score_scale.oriented(scores) if probabilities is None else probabilities).tolist()


def load(
    detector: str | os.PathLike[str],
    *,
    models: Sequence[str] = (),
    settings: Mapping[str, Option] | None = None,
    machine_classes: Sequence[int] | None = None,
    requirements: Sequence[str] = (),
    scale: Scale | None = None,
    lower_is_machine: bool = False,
    precision: Literal["auto", "fp32"] = "auto",
    sandbox: bool = False,
) -> LoadedDetector:
    """Pin a detector: a Hub id, a folder of weights, "builtin:NAME", "path.py:callable" or an HTTP detector.

    The arguments are the options of `detectboard evaluate`. For one logit that rises for human text, `machine_classes`
    is empty.
    """
    name = os.fspath(detector)
    if precision not in ("auto", "fp32"):
        raise InputError(f"The precision is auto or fp32, not {precision!r:.40}.")
    spec = pin_detector(
        name,
        [] if machine_classes is None else list(map(str, machine_classes)) or ["none"],
        [models] if isinstance(models, str) else list(map(str, models)),
        [f"{key}={value}" for key, value in (settings or {}).items()],
        requirements=list(requirements),
        scale=scale,
        higher_is_machine=False if lower_is_machine else None,
    )
    return LoadedDetector(name, LocalRun(spec, sandbox=sandbox, may_reduce=precision == "auto", on_log=_print_log))


def run_of(function: Detector | type) -> LocalRun:
    """Return how to run a callable in this process. A class is built first, with no arguments."""
    built = function() if isinstance(function, type) else function
    return LocalRun(Spec("code"), function=built)


def announce(sent: Outgoing) -> None:
    print(sent.sentence, file=sys.stderr)


def _print_log(log: str) -> None:
    sys.stderr.write(log)
