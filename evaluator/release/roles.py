"""What each suite of a release is used for, by what the manifest says that it holds."""

from evaluator.data.facets import POLISH_DEGREES
from evaluator.data.language import ENGLISH
from evaluator.release.exposure import unsealed_suites
from evaluator.release.manifest import Manifest, SuiteCard

# The fewest texts of each class that a detector is trained on.
MIN_TO_TRAIN = 5


def is_polished(suite: SuiteCard) -> bool:
    """Return whether a suite is of human texts that a model has polished. Its false alarms are reported apart."""
    has_degrees = any(card.facet == "attack" and card.value in POLISH_DEGREES for card in suite.slices)
    return suite.is_human_only and has_degrees


def overall_suites(manifest: Manifest) -> list[SuiteCard]:
    """List the suites behind the overall figures: the ranked ones or, with no machine text, the unpolished ones."""
    return manifest.ranked_suites or [suite for suite in manifest.suites if not is_polished(suite)] or manifest.suites


def overall_languages(manifest: Manifest) -> set[str]:
    """Return the languages that the overall figures speak for. A suite that states none is taken to be English."""
    return {code for suite in overall_suites(manifest) for code in suite.languages or [ENGLISH]}


def training_suites(manifest: Manifest) -> list[SuiteCard]:
    """List the ranked suites that have enough train texts to learn from."""
    return [suite for suite in manifest.ranked_suites if min(suite.texts["train"].values()) >= MIN_TO_TRAIN]


def sets_thresholds(manifest: Manifest) -> bool:
    """Return whether a release has human dev texts, on which each detector's threshold is set."""
    unsealed = unsealed_suites(manifest)
    checked = [suite for suite in manifest.ranked_suites if suite.name in unsealed] or manifest.ranked_suites
    return any(suite.texts["dev"]["human"] for suite in checked)
