"""What a run costs a worker besides scoring its release, with and without a spare sandbox."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.deployment import Deployment
from benchmarks.releases import MINILM
from benchmarks.table import Row, timed


def fixed_seconds(corpora: Path, spare_sandbox: str) -> float:
    """Return the time from submission to ranked row, less that of the shards. The checks' own scoring stays in."""
    with Deployment(inputs.release("starter", corpora), DETECTBOARD_SPARE_SANDBOX=spare_sandbox) as site:
        entry, seconds = timed(lambda: site.rank(MINILM))
        return seconds - sum(site.seconds_by_stage(entry["id"]).values())


def rows(corpora: Path) -> Iterator[Row]:
    without, with_spare = fixed_seconds(corpora, "off"), fixed_seconds(corpora, "on")
    yield Row("A run's fixed cost: MiniLM on the starter", "No spare sandbox", without, with_spare, "4 s")
