"""What a run costs a worker besides scoring, with and without a spare sandbox."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.deployment import Deployment
from benchmarks.releases import MINILM
from benchmarks.table import Row, timed


def seconds_of(corpora: Path, spare_sandbox: str) -> tuple[float, dict[str, float]]:
    """Return the time from submission to ranked row in which no text is being scored, and the rest by stage."""
    with Deployment(inputs.release("starter", corpora), DETECTBOARD_SPARE_SANDBOX=spare_sandbox) as site:
        entry, seconds = timed(lambda: site.rank(MINILM))
        scoring = site.seconds_by_stage(entry["id"])
        return seconds - sum(scoring.values()), scoring


def rows(corpora: Path) -> Iterator[Row]:
    (without, _), (with_spare, scoring) = seconds_of(corpora, "off"), seconds_of(corpora, "on")
    notes = f"Scoring takes {scoring['check']:.1f} s in the public check, and {scoring['verify']:.1f} s in the tests"
    yield Row("A run's fixed cost: MiniLM on the starter", "No spare sandbox", without, with_spare, "4 s", notes)
