"""Choosing a model's precision for a user's own data, once for each model, processor and set of libraries.

The comparison with fp32 is made on texts that ship with Detectboard. Were it made on the user's, a remembered verdict
would make a run's figures depend on what had been run before.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from detectors.user_cache import user_cache
from evaluator import fixtures
from evaluator.local.journal import identity_of
from evaluator.sandbox import devices
from evaluator.scoring import provenance
from evaluator.scoring.check import Checker, Sample
from evaluator.scoring.fidelity import Fidelity
from evaluator.scoring.scorer import Scorer


def load_fastest_harmless(scorer: Scorer) -> Fidelity | None:
    """Load a model in 16 bits if they are harmless to it, and otherwise in fp32. Return how the two compare."""
    file = _verdict_file(scorer)
    if compared := _read(file):
        scorer.load("fastest" if compared.harmless else "fp32")
        return compared
    compared = Checker(scorer, reference_sample()).choose_precision()
    if compared:
        with suppress(OSError):  # the next run compares them again
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.write_text(compared.model_dump_json())
    return compared


def reference_sample() -> Sample:
    rows = [json.loads(line) for line in fixtures.REFERENCE_TEXTS.read_bytes().splitlines()]
    return Sample([row["text"] for row in rows], np.array([int(row["label"] == "machine") for row in rows]))


def _verdict_file(scorer: Scorer) -> Path:
    """Name a file by all that could change the comparison."""
    facts = [
        identity_of(scorer.spec, may_reduce=True),
        scorer.fastest_precision(),
        devices.hardware_class(),
        devices.name(on_gpu=False),
        provenance.versions(),
    ]
    return user_cache() / "precision" / f"{hashlib.sha256(json.dumps(facts).encode()).hexdigest()}.json"


def _read(file: Path) -> Fidelity | None:
    try:
        return Fidelity.model_validate_json(file.read_bytes())
    except (OSError, ValueError):  # there is none, or it was cut short
        return None
