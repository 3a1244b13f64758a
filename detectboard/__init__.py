"""Score, compare and train detectors of machine-written text. docs/python.md is the guide.

The names below are imported when they are first used, so that importing this package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from detectboard.api import compare, evaluate, read, score, train
    from detectboard.loading import LoadedDetector, load
    from detectboard.report import Report
    from evaluator.data.dataset import Dataset
    from evaluator.errors import Failure, InputError
    from evaluator.local.items import ScoreFile

__all__ = [
    "Dataset",
    "Failure",
    "InputError",
    "LoadedDetector",
    "Report",
    "ScoreFile",
    "compare",
    "evaluate",
    "load",
    "read",
    "score",
    "train",
]

_MODULES = {
    "Dataset": "evaluator.data.dataset",
    "Failure": "evaluator.errors",
    "InputError": "evaluator.errors",
    "LoadedDetector": "detectboard.loading",
    "load": "detectboard.loading",
    "Report": "detectboard.report",
    "ScoreFile": "evaluator.local.items",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("detectboard")
    if name not in __all__:
        raise AttributeError(f"module 'detectboard' has no attribute {name!r}")
    import_module("detectboard.shadowing").require_own_packages()
    return getattr(import_module(_MODULES.get(name, "detectboard.api")), name)


def __dir__() -> list[str]:
    return __all__
