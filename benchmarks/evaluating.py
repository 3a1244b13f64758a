"""The whole `evaluate` command beside the usual script, each from its start to its finish, on long texts."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from huggingface_hub import constants

from benchmarks import inputs
from benchmarks.scoring import ROBERTA, best_pipeline
from benchmarks.table import Row

MANY, FEW, TUNING_TEXTS = 330, 50, 6
WORDS = 200
TURN_SECONDS = 5


class Command:
    """A module that runs only when it is given a turn. `seconds` is the sum of its turns."""

    def __init__(self, *arguments: object, **environment: str) -> None:
        self.output, self.seconds = inputs.scratch() / "output", 0.0
        with self.output.open("w") as file:
            command = [sys.executable, "-m", *map(str, arguments)]
            self.process = subprocess.Popen(command, env=os.environ | environment, stdout=file)
        self._for_each_process(psutil.Process.suspend)

    def take_turn(self) -> None:
        started = time.perf_counter()
        self._for_each_process(psutil.Process.resume)
        try:
            assert self.process.wait(TURN_SECONDS) == 0, self.process.args
        except subprocess.TimeoutExpired:
            self._for_each_process(psutil.Process.suspend)
        self.seconds += time.perf_counter() - started

    def _for_each_process(self, act: Callable[[psutil.Process], None]) -> None:
        act(root := psutil.Process(self.process.pid))
        for child in root.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                act(child)


def run_in_turns(*commands: Command) -> None:
    """Run the commands to their ends, one at a time. A virtual core's speed wanders, and so it does for all alike."""
    while unfinished := [command for command in commands if command.process.returncode is None]:
        for command in unfinished:
            command.take_turn()


def rows(corpora: Path) -> Iterator[Row]:
    # An empty cache, so that the first command is the model's first use. The models stay where they are.
    cache = {"XDG_CACHE_HOME": str(inputs.scratch()), "HF_HOME": constants.HF_HOME}
    texts, labels = inputs.essays(corpora, MANY, WORDS)

    def compare(work: str, count: int, target: str, *tuning: object) -> Row:
        data = inputs.as_csv(texts[:count], labels[:count])
        theirs = Command("benchmarks.usual_script", ROBERTA, data, *tuning)
        ours = Command("detectboard", "evaluate", ROBERTA, "--data", data, "--json", **cache)
        run_in_turns(theirs, ours)
        report = json.loads(ours.output.read_text())
        drift = report["metrics"]["auroc"]["value"] - float(theirs.output.read_text())
        peer = "The script, " + ("{}, batch {}".format(*tuning) if tuning else "defaults")
        return Row(
            work, peer, theirs.seconds, ours.seconds, target, f"{report['precision']}. Drift: AUROC {drift:+.4f}"
        )

    yield compare(f"`evaluate`, {MANY} texts, first use", MANY, "3")
    if any(Path(cache["XDG_CACHE_HOME"]).rglob("*.json")):  # without 16 bits there is nothing to remember
        yield compare("The same, later", MANY, "3.5")
    dtype, batch = best_pipeline(ROBERTA, texts[:TUNING_TEXTS])
    yield compare(f"`evaluate`, {FEW} texts", FEW, "1", str(dtype).removeprefix("torch."), batch)
