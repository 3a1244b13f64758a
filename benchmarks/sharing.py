"""Whole `compare` commands on HC3 texts: several detectors that share a pass, beside one of them alone."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.table import Row, timed

# The detector that runs alone, those that run together, and their texts.
CASES = [
    ("fast-detectgpt", ("perplexity", "log-rank", "gltr", "fast-detectgpt"), 200),
    ("binoculars", ("binoculars", "ensemble"), 60),
]


def seconds_of(command: str, names: tuple[str, ...], data: Path) -> float:
    arguments = [sys.executable, "-m", "detectboard", command, *(f"builtin:{name}" for name in names), "--data", data]
    return timed(lambda: subprocess.run(arguments, check=True, capture_output=True))[1]


def rows(corpora: Path) -> Iterator[Row]:
    for alone, together, count in CASES:
        data = inputs.as_csv(*inputs.hc3(corpora, count))
        one, several = seconds_of("evaluate", (alone,), data), seconds_of("compare", together, data)
        work = f"{', '.join(f'`{name}`' for name in together)}, {count} texts"
        yield Row(work, f"`{alone}` alone", one, several, "0.67", f"{several / one:.2f} times the time of one")
