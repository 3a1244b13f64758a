"""A run's thresholds, which are set on human dev text: one for each language that has enough, and one for the rest."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from evaluator.metrics.operating import dev_threshold
from evaluator.records import Record
from evaluator.release import roles
from evaluator.release.exposure import sealed_sources
from evaluator.release.folder import Release

# On fewer texts, even the highest of their scores is passed by more than 3% of other human texts, on average.
MIN_HUMANS_FOR_THRESHOLD = 30


class LanguageThreshold(Record):
    """A language's own threshold, and the number of human dev texts that it was set on."""

    threshold: float
    dev_humans: int


def dev_texts(release: Release) -> list[str]:
    """Return the distinct dev texts that a run scores: the checked suites', and any that set a language's threshold."""
    humans = _humans_by_language(release)
    return list(dict.fromkeys([*release.examples("dev")[0], *(text for texts in humans.values() for text in texts)]))


def language_thresholds(release: Release, oriented: Mapping[str, float]) -> dict[str, LanguageThreshold]:
    """Set a threshold for each language that can have one, from scores of the `dev_texts` that rise for machines."""
    return {
        language: LanguageThreshold(
            threshold=dev_threshold(np.array([oriented[text] for text in texts])), dev_humans=len(texts)
        )
        for language, texts in _humans_by_language(release).items()
    }


def _humans_by_language(release: Release) -> dict[str, list[str]]:
    """Return the human dev texts of each language that has enough.

    They come from the checked suites or, for a language that those lack, from unranked suites of ordinary text.
    """
    sealed = sealed_sources(release.manifest)
    unranked = [
        suite.name
        for suite in release.suites
        if not suite.ranked and not roles.is_polished(suite) and sealed.isdisjoint(suite.sources)
    ]
    known = roles.overall_languages(release.manifest)
    humans = defaultdict[str, dict[str, None]](dict)
    table = release.table("dev", ["text", "label", "suite", "language"])
    for row in table.filter((pc.field("label") == 0) & (pc.field("language") != "")).to_pylist():
        if row["suite"] in (release.checked_suites if row["language"] in known else unranked):
            humans[row["language"]][row["text"]] = None
    return {
        language: list(texts) for language, texts in sorted(humans.items()) if len(texts) >= MIN_HUMANS_FOR_THRESHOLD
    }
