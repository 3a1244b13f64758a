"""Building and training the built-ins in this process, so that a benchmark can reach inside them."""

import pkgutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks import inputs
from detectors.builtin import CLASSIFIER_ENTRY
from detectors.examples import Examples
from detectors.passes import PassCache
from detectors.training import start_training
from evaluator.packages.spec import Spec
from evaluator.packages.trained import write_manifest
from evaluator.packages.workspace import stage
from evaluator.sandbox.launching import Confinement
from evaluator.scoring.passes import pass_folder
from evaluator.scoring.scorer import TEXTS_PER_CALL, Scorer
from evaluator.scoring.training import SEED


def options_of(spec: Spec, scratch: Path, trained: Path | None = None) -> dict[str, Any]:
    return stage(spec, Path(tempfile.mkdtemp(dir=scratch)), trained=trained).options


def build(spec: Spec, scratch: Path, trained: Path | None = None, precision: str = "fastest") -> Any:
    entry = pkgutil.resolve_name(spec.entry_point)
    tuning = {"precision": precision} if spec.runs_pretrained else {}
    return entry(**options_of(spec, scratch, trained), **tuning) if isinstance(entry, type) else entry


def start(spec: Spec, scratch: Path, trained: Path | None = None, precision: str = "fastest") -> Scorer:
    """Load the detector in a child process, as a worker does."""
    scorer = Scorer(spec, stage(spec, Path(tempfile.mkdtemp(dir=scratch)), trained=trained), Confinement("plain"))
    scorer.load(precision)
    return scorer


def train(spec: Spec, examples: Examples, scratch: Path, *, shares: bool = False, **settings: Any) -> Path:
    """Train a built-in. If it `shares`, it reads no text again that another has read in the same call."""
    assert spec.member
    folder = tempfile.mkdtemp(dir=scratch)
    options = options_of(spec, scratch) | spec.member.settings | settings
    if shares and (passes := shared_pass(spec)):
        options["passes"] = passes
    for _ in start_training(spec.member.trainer, examples, folder=folder, seed=SEED, **options):
        pass
    if spec.entry_point != CLASSIFIER_ENTRY:
        write_manifest(Path(folder), spec.builtin, spec.bases, spec.options)
    return Path(folder)


def shared_pass(spec: Spec) -> Path | None:
    """Return the folder in which this process keeps the pass that a built-in shares, if it shares one."""
    return pass_folder(spec, _passes())


@cache
def _passes() -> Path:
    return inputs.scratch()


def in_calls(detector: Any, texts: list[str], passes: Path | None = None) -> list[Any]:
    """Score texts in calls of the size that a worker makes, each with texts of similar length."""

    def score(call: list[int]) -> Any:
        in_call = [texts[row] for row in call]
        if passes is None:
            return detector(in_call)
        return detector.score_features(*PassCache(passes).features(in_call, detector.precision, detector.extract))

    order = sorted(range(len(texts)), key=lambda row: -len(texts[row]))
    calls = (order[start : start + TEXTS_PER_CALL] for start in range(0, len(texts), TEXTS_PER_CALL))
    scores = {row: value for call in calls for row, value in zip(call, score(call), strict=True)}
    return [scores[row] for row in range(len(texts))]
