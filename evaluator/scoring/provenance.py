"""What a run records about where it ran."""

import platform
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from evaluator.sandbox import devices
from evaluator.scoring.check import Check
from evaluator.scoring.scorer import Scorer

LIBRARIES = ("detectboard", "torch", "transformers", "tokenizers", "scikit-learn", "numpy")


def record(scorer: Scorer, check: Check) -> dict[str, Any]:
    """`precision` is None for code, which chooses its own. The `device` is the one that the child reports."""
    return {
        "precision": scorer.precision,
        "fits_in_fp32": scorer.fits_in_fp32,
        "fidelity": check.fidelity and check.fidelity._asdict(),
        "device": devices.name(scorer.used_gpu()),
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
