"""How the hidden texts of a release's suites add up to those that each entry scored."""

from typing import NamedTuple

from evaluator.release import roles
from leaderboard.releases.catalogue import Catalogue
from leaderboard.releases.models import Release


class TextCounts(NamedTuple):
    """Texts are counted once in each suite that holds them, so the first three less the `repeats` are `distinct`.

    `overall` are behind the overall figures, and `others` are in the other suites. `originals` are the unaltered
    texts that a suite holds only to set its altered ones against.
    """

    overall: int
    others: int
    originals: int
    repeats: int
    distinct: int


def text_counts(release: Release, catalogue: Catalogue) -> TextCounts:
    """Count a release's hidden texts by the part that they play."""
    sizes = {key: info.human + info.machine for key, info in catalogue.items()}
    in_suites = sum(sizes.get(suite.name, 0) for suite in release.suites)
    overall = sum(sizes.get(suite.name, 0) for suite in roles.overall_suites(release.manifest))
    rows = sum(sum(suite.texts["test"].values()) for suite in release.suites)
    return TextCounts(
        overall=overall,
        others=in_suites - overall,
        originals=rows - in_suites,
        repeats=rows - release.hidden_texts,
        distinct=release.hidden_texts,
    )
