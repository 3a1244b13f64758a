"""Noticing when a user's own folder or file has the name of one of Detectboard's packages."""

import sys
from importlib.util import find_spec
from pathlib import Path


def require_own_packages(names: tuple[str, ...] = ("detectors", "evaluator")) -> None:
    """Raise an `ImportError` that names the culprit, if Python would import something else for one of `names`."""
    for name in names:
        spec = getattr(sys.modules.get(name), "__spec__", None) or find_spec(name)
        own = Path(__file__).resolve().parents[1] / name
        if spec is None or (spec.origin and Path(spec.origin).resolve().parent == own):
            continue
        place = next(iter(spec.submodule_search_locations or []), spec.origin)
        raise ImportError(
            f"{place} shadows Detectboard's own `{name}` package. Rename it, or start Python in another folder. "
            "The `detectboard` command works here as it is, and can run your code: "
            "detectboard evaluate path.py:callable --data FILE"
        )
