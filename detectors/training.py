"""Running a built-in's trainer a little at a time, in the detector's process."""

import json
import pkgutil
import time
from pathlib import Path
from typing import Any

from detectors.examples import Examples, Labelled

STEP_SECONDS = 0.5


class Trainer:
    """`examples` is a JSON file of the train texts and the dev texts, if there are any."""

    def __init__(self, trainer: str, examples: str, **options: Any) -> None:
        splits = (split and Labelled(*split) for split in json.loads(Path(examples).read_bytes()))
        self.steps = pkgutil.resolve_name(trainer)(Examples(*splits), **options)

    def advance(self) -> list[float]:
        """The share done, and whether the detector has been written."""
        until = time.monotonic() + STEP_SECONDS
        for share in self.steps:
            if time.monotonic() > until:
                return [share, False]
        return [1, True]
