"""What a run records about how and where it ran. It is for readers, and steers nothing."""

import platform
from importlib.metadata import PackageNotFoundError, version

from detectors.protocol import Precision
from evaluator.records import Record
from evaluator.sandbox import devices
from evaluator.scoring.check import Check
from evaluator.scoring.fidelity import Fidelity
from evaluator.scoring.scorer import Scorer

LIBRARIES = ("detectboard", "torch", "transformers", "tokenizers", "scikit-learn", "numpy")


class TrainingRecord(Record):
    """How many texts of each class a built-in was trained on, and with what. It is now made for `languages`."""

    human: int
    machine: int
    seed: int
    settings: dict[str, bool | int | float | str]
    versions: dict[str, str]
    languages: list[str] = []


class Provenance(Record):
    """How and where a run's detector ran.

    `precision` is None for code, which chooses its own. The `device` is the one that the child reports. `fidelity` is
    the comparison of 16 bits with fp32, and `wheels` are the requirements that were installed.
    """

    training: TrainingRecord | None = None
    precision: Precision | None = None
    fits_in_fp32: bool = True
    fidelity: Fidelity | None = None
    device: str = ""
    parameters: int | None = None
    sandbox: bool = False
    versions: dict[str, str] = {}
    wheels: list[str] = []


def record(scorer: Scorer, check: Check) -> Provenance:
    """Describe a detector that has just passed the public check."""
    return Provenance(
        precision=scorer.precision,
        fits_in_fp32=scorer.fits_in_fp32,
        fidelity=check.fidelity,
        device=devices.name(scorer.used_gpu()),
        parameters=scorer.parameters,
        sandbox=scorer.sandboxed,
        versions=versions(),
    )


def versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that could change a score."""
    installed = {"python": platform.python_version()}
    for library in LIBRARIES:
        try:
            installed[library] = version(library)
        except PackageNotFoundError:  # run from a checkout, on a host with the scientific stack only
            continue
    return installed
