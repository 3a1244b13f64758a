"""What a run records about where it ran."""

import platform
import re
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from evaluator.scoring.check import Check
from evaluator.scoring.scorer import Scorer

GPUS = Path("/proc/driver/nvidia/gpus")
LIBRARIES = ("detectboard", "torch", "transformers", "tokenizers", "scikit-learn", "numpy")


def record(scorer: Scorer, check: Check) -> dict[str, Any]:
    """`precision` is None for code, which chooses its own, and its `device` is the one that it was offered."""
    on_gpu = scorer.on_gpu or (scorer.spec.kind == "code" and any(GPUS.glob("*")))
    return {
        "precision": scorer.precision,
        "fidelity": check.fidelity and check.fidelity._asdict(),
        "device": _device_name(on_gpu),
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


def _device_name(on_gpu: bool) -> str:
    """Read from the kernel, since only the detector's process may initialise CUDA."""
    if on_gpu:
        return f"cuda: {_models(GPUS.glob('*/information'), 'Model') or 'GPU'}"
    return f"cpu: {_models(Path('/proc').glob('cpuinfo'), 'model name') or platform.machine()}"


def _models(files: Iterable[Path], field: str) -> str:
    names = (name for file in files for name in re.findall(rf"^{field}\s*:\s*(.+)", file.read_text(), re.MULTILINE))
    return ", ".join(dict.fromkeys(names))
