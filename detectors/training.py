"""Running a built-in's trainer a little at a time, in the detector's process."""

import json
import pkgutil
import time
from pathlib import Path

from detectors.examples import Examples, Labelled, Training

STEP_SECONDS = 0.5
# The settings whose documented and stored names are shorter than those of the trainers' parameters.
PARAMETER_NAMES = {"rate": "learning_rate", "decay": "weight_decay"}


def start_training(trainer: str, examples: Examples, **settings: object) -> Training:
    """Call the trainer that "module:name" refers to, with settings under the names that users know."""
    arguments = {PARAMETER_NAMES.get(name, name): value for name, value in settings.items()}
    return pkgutil.resolve_name(trainer)(examples, **arguments)


class Trainer:
    """Runs a trainer in short steps, so that the parent process can show progress or stop it.

    `examples` is a JSON file of the train texts and the dev texts, if there are any.
    """

    def __init__(self, trainer: str, examples: str, **settings: object) -> None:
        splits = [split and Labelled(*split) for split in json.loads(Path(examples).read_bytes())]
        self.steps = start_training(trainer, Examples(*splits), **settings)

    def advance(self) -> list[float]:
        """Train for about `STEP_SECONDS`. Return the share done, and whether the detector has been written."""
        deadline = time.monotonic() + STEP_SECONDS
        for share in self.steps:
            if time.monotonic() > deadline:
                return [share, False]
        return [1, True]
