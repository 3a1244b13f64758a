"""How soon the light commands answer. Each time is the median of five."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.deployment import Deployment
from benchmarks.table import Row, timed


def rows(corpora: Path) -> Iterator[Row]:
    (scores := inputs.scratch() / "scores.csv").write_text(
        "label,score\n" + "".join(f"{n % 2},{n / 999}\n" for n in range(999))
    )
    with Deployment(inputs.release("starter", corpora), workers=0) as site:
        for arguments in (["--help"], ["metrics", str(scores)], ["board", "--server", site.url]):
            command = [sys.executable, "-m", "detectboard", *arguments]
            seconds = [timed(lambda c=command: subprocess.run(c, check=True, capture_output=True))[1] for _ in range(5)]
            yield Row(f"`detectboard {arguments[0]}`", "", None, statistics.median(seconds), "0.5 s")
