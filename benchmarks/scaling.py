"""One large run on two single-core workers, beside one."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.deployment import Deployment
from benchmarks.releases import MINILM
from benchmarks.table import Row, timed


def rows(corpora: Path) -> Iterator[Row]:
    timings = []
    for workers in (1, 2):
        with Deployment(inputs.release("corpora", corpora), workers, one_core=True) as site:
            entry, seconds = timed(lambda site=site: site.rank(MINILM))
            timings.append((seconds, sum(site.seconds_by_stage(entry["id"]).values())))
    (one, scoring), (two, _) = timings
    notes = f"{scoring:.0f} s of the one's time is scoring"
    yield Row("The corpora release, MiniLM, two single-core workers", "One", one, two, "1.8", notes)
