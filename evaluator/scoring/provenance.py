"""What a run records about where it ran."""

import platform
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from evaluator.sandbox import devices
from evaluator.scoring.check import Check
from evaluator.scoring.scorer import Scorer

LIBRARIES = ("detectboard", "torch", "transformers", "tokenizers", "scikit-learn", "numpy")


def record(scorer: Scorer, check: Check) -> dict[str, Any]:
    """`precision` is None for code, which chooses its own, and its `device` is the one that it was offered."""
    on_gpu = scorer.on_gpu or (scorer.spec.kind == "code" and bool(devices.visible_gpus()))
    return {
        "precision": scorer.precision,
        "fidelity": check.fidelity and check.fidelity._asdict(),
        "device": devices.name(on_gpu),
        "parameters": scorer.parameters,
        "sandbox": scorer.sandboxed,
        "versions": versions(),
    }


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:  # run from a checkout, on a host with the scientific stack only
            continue
    return found
