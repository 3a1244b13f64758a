"""Every benchmark, or those named, as one table.

python -m benchmarks CORPORA [NAME ...]
"""

import argparse
import importlib
from pathlib import Path

from benchmarks.table import HEADINGS
from evaluator.sandbox import devices

NAMES = [
    "commands",
    "metrics",
    "slices",
    "scoring",
    "baselines",
    "independence",
    "finetuning",
    "releases",
    "scaling",
    "board",
    "building",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="The folder that the corpora recipe is built from.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"There is no benchmark called {unknown.pop()}.")
    print(f"On {devices.name(bool(devices.visible_gpus()))}.\n\n{HEADINGS}")
    for name in arguments.names or NAMES:
        for row in importlib.import_module(f"benchmarks.{name}").rows(arguments.corpora.resolve()):
            print(row, flush=True)
