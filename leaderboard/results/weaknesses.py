"""Where a ranked run does worst, and what disguising machine text does to it."""

from evaluator.data.facets import MIXED_ATTACKS
from leaderboard.results.slices import SliceResult, SuiteResult

WEAKEST_SHOWN = 5


def weakest(suites: list[SuiteResult]) -> list[SliceResult]:
    """Return the suites and slices with the lowest AUROC, ranked or not. The worst attack is always among them.

    Unattacked references are left out. So are mixtures, on which missing a mostly human text is no fault.
    """
    candidates = []
    for suite in suites:
        if not any(result.facet == "attack" and result.value in MIXED_ATTACKS for result in suite.slices):
            reference = ("attack", suite.card.reference)
            candidates += [suite.whole, *(each for each in suite.slices if (each.facet, each.value) != reference)]
    worst_first = sorted((result for result in candidates if result.metrics["auroc"]), key=lambda result: result.auroc)
    worst_attack = next((result for result in worst_first if result.facet == "attack"), None)
    return [result for place, result in enumerate(worst_first) if place < WEAKEST_SHOWN or result is worst_attack]


def rewrites(suite: SuiteResult) -> list[SliceResult]:
    """Return the attacks of a suite that have figures beside their own originals, the most damaging first."""
    losses = {
        result.key: pair["before"]["auroc"] - pair["after"]["auroc"]
        for result in suite.slices
        if (pair := result.details.get("paired"))
    }
    return sorted((result for result in suite.slices if result.key in losses), key=lambda result: -losses[result.key])
