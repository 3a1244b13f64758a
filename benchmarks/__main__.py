"""Every benchmark, or those named, as one table.

python -m benchmarks CORPORA [NAME ...]
"""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path

from benchmarks.table import HEADINGS
from evaluator.sandbox import devices

NAMES = [
    "commands",
    "interfaces",
    "metrics",
    "slices",
    "comparing",
    "evaluating",
    "scoring",
    "baselines",
    "sharing",
    "independence",
    "integrity",
    "ladder",
    "finetuning",
    "fixed_costs",
    "releases",
    "full_board",
    "scaling",
    "board",
    "building",
]

PART = "import sys; from benchmarks.__main__ import print_rows; print_rows(*sys.argv[1:])"


def print_rows(name: str, corpora: str) -> None:
    for row in importlib.import_module(f"benchmarks.{name}").rows(Path(corpora)):
        print(row, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="The folder that the corpora recipe is built from.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"There is no benchmark called {unknown.pop()}.")
    print(f"On {devices.name(bool(devices.visible_gpus()))}.\n\n{HEADINGS}", flush=True)
    # A process for each, since a child reports its parent's peak memory as its own.
    for name in arguments.names or NAMES:
        subprocess.run([sys.executable, "-c", PART, name, arguments.corpora.resolve()], check=True)
