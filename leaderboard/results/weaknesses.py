"""Where a ranked run does worst, and what disguising machine text does to it."""

from collections import Counter

from evaluator.data.facets import MIXED_ATTACKS
from evaluator.packages.languages import covers
from leaderboard.results.slices import SliceResult, SuiteResult

WEAKEST_SHOWN = 5
# Slices of one suite overlap, so more of them would only repeat one weakness.
MAX_PER_SUITE = 2


def weakest(suites: list[SuiteResult], languages: list[str]) -> list[SliceResult]:
    """Return the suites and slices with the lowest AUROC, ranked or not. The worst attack is always among them.

    Unattacked references are left out. So are mixtures, on which missing a mostly human text is no fault, and
    unranked text in other `languages` than those that the detector is made for.
    """
    candidates = []
    for suite in suites:
        if any(result.facet == "attack" and result.value in MIXED_ATTACKS for result in suite.slices):
            continue
        for result in (suite.whole, *suite.slices):
            is_reference = (result.facet, result.value) == ("attack", suite.card.reference)
            is_foreign = result.is_unranked and not all(covers(languages, code) for code in result.languages)
            if result.metrics["auroc"] and not is_reference and not is_foreign:
                candidates.append(result)
    candidates.sort(key=lambda result: result.auroc)
    worst_attack = next((result for result in candidates if result.facet == "attack"), None)
    chosen: list[SliceResult] = []
    per_suite = Counter[str]()
    for result in candidates:
        if result is worst_attack or (len(chosen) < WEAKEST_SHOWN and per_suite[result.suite] < MAX_PER_SUITE):
            chosen.append(result)
            per_suite[result.suite] += 1
    return chosen


def rewrites(suite: SuiteResult) -> list[SliceResult]:
    """Return the attacks of a suite that have figures beside their own originals, the most damaging first."""
    losses = {
        result.key: pair["before"]["auroc"] - pair["after"]["auroc"]
        for result in suite.slices
        if (pair := result.details.get("paired"))
    }
    return sorted((result for result in suite.slices if result.key in losses), key=lambda result: -losses[result.key])
