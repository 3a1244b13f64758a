"""Lets `python -m detectboard` run the command."""

import sys
from pathlib import Path

# Python puts the working folder first, where a user's own `detectors` folder would shadow Detectboard's.
if not sys.flags.safe_path and Path(sys.path[0]).resolve() != Path(__file__).resolve().parents[1]:
    del sys.path[0]

from detectboard.cli.main import main

main()
