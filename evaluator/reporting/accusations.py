"""Whom a detector accuses: its worst slices, and its rates by language, for non-native writers and after polishing.

These only pick out or pool slices that are published anyway, so they give away nothing more of the hidden text.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal

import numpy as np

from evaluator.data.dataset import Dataset, Slice
from evaluator.data.facets import MACHINE_FACETS, NON_NATIVE, POLISH_DEGREES
from evaluator.metrics.names import OVERALL
from evaluator.metrics.operating import AtThreshold, Rate
from evaluator.release import roles
from evaluator.release.manifest import Manifest, SuiteCard

# Among the degrees of polish, the texts as their writers left them.
UNPOLISHED = "unpolished"
POLISH_TITLES = {UNPOLISHED: "Unpolished", **POLISH_DEGREES}

# The rates of each slice at one threshold.
Rates = Mapping[Slice, AtThreshold]
# From some slices to their rates together, with each weighing the same.
PooledRates = Callable[[list[Slice]], AtThreshold]


def add_accusations(rates: Rates, pooled: PooledRates, manifest: Manifest, non_native: list[Slice]) -> None:
    """Add the worst cases and the breakdowns to the rates of each whole suite, and to the overall ones."""
    polished = {suite.name for suite in manifest.suites if roles.is_polished(suite)}
    ranked = {suite.name for suite in manifest.ranked_suites}
    references = {Slice(suite.name, "attack", suite.reference) for suite in manifest.suites}
    reported = [slice_ for slice_ in rates if slice_.suite != OVERALL and slice_ not in references]
    by_degree = polish_slices(manifest, rates)
    for whole in (slice_ for slice_ in rates if not slice_.facet):
        if whole.suite == OVERALL:
            humans = [slice_ for slice_ in reported if _is_ordinary(slice_, manifest)]
            machines = [slice_ for slice_ in reported if slice_.suite in ranked]  # the others can defeat anything
        else:
            humans = machines = [slice_ for slice_ in reported if slice_.suite == whole.suite]
        if whole.suite not in polished:  # elsewhere, slices by generator or attack repeat their suite's human texts
            humans = [slice_ for slice_ in humans if slice_.facet not in MACHINE_FACETS]
        at = rates[whole]
        at["most_flagged"] = _extreme(max, "flagged", rates, among=humans)
        at["least_caught"] = _extreme(min, "caught", rates, among=machines)
        at["non_native"] = _extreme(max, "flagged", rates, among=_within(whole, non_native))
        if degrees := {degree: own for degree, slices in by_degree.items() if (own := _within(whole, slices))}:
            at["polished"] = {degree: pooled(slices)["flagged"] for degree, slices in degrees.items()}
        if by_language := language_slices(manifest, whole.suite, rates):
            at["languages"] = {language: pooled(slices) for language, slices in by_language.items()}


def non_native_slices(manifest: Manifest, dataset: Dataset, rows_of: Mapping[Slice, np.ndarray]) -> list[Slice]:
    """Return the domains, and the whole suites, whose human texts are all by non-native writers."""
    polished = {suite.name for suite in manifest.suites if roles.is_polished(suite)}
    slices = []
    for slice_, rows in rows_of.items():
        if slice_.facet in ("", "domain") and slice_.suite not in polished:
            is_human = dataset.labels[rows] == 0
            domains = set(dataset.columns["domain"][rows][is_human].tolist())
            if {domain.lower() for domain in domains} == {NON_NATIVE}:
                slices.append(slice_)
    return slices


def polish_slices(manifest: Manifest, reported: Collection[Slice]) -> dict[str, list[Slice]]:
    """Return the reported slices of each degree of polish, from none to the heaviest."""
    by_degree = defaultdict(list)
    for degree in POLISH_TITLES:
        for suite in filter(roles.is_polished, manifest.suites):
            slice_ = Slice(suite.name, "attack", suite.reference if degree == UNPOLISHED else degree)
            if slice_ in reported:
                by_degree[degree].append(slice_)
    return dict(by_degree)


def language_slices(manifest: Manifest, suite_name: str, reported: Collection[Slice]) -> dict[str, list[Slice]]:
    """Return the reported slices that hold each language's texts, within one suite or overall.

    Overall, a language that the ranked suites lack is taken from the unranked suites of unaltered text.
    """
    if suite_name != OVERALL:
        return _by_language([suite for suite in manifest.suites if suite.name == suite_name], reported)
    unaltered = [suite for suite in manifest.suites if not suite.reference and not roles.is_polished(suite)]
    main = _by_language(roles.overall_suites(manifest), reported)
    others = _by_language(unaltered, reported)
    return main | {language: slices for language, slices in others.items() if language not in main}


def _within(whole: Slice, slices: list[Slice]) -> list[Slice]:
    """Return the slices that belong to a suite. Overall, they all do."""
    return [slice_ for slice_ in slices if whole.suite in (OVERALL, slice_.suite)]


def _by_language(suites: list[SuiteCard], reported: Collection[Slice]) -> dict[str, list[Slice]]:
    by_language = defaultdict(list)
    for suite in suites:
        for language in suite.languages:
            if (slice_ := Slice(suite.name, "language", language)) in reported:
                by_language[language].append(slice_)
            elif len(suite.languages) == 1:
                by_language[language].append(Slice(suite.name))
    return dict(by_language)


def _is_ordinary(slice_: Slice, manifest: Manifest) -> bool:
    """Return whether a slice's human texts are unpolished, and in the languages that the overall figures speak for."""
    suite = next(suite for suite in manifest.suites if suite.name == slice_.suite)
    languages = [slice_.value] if slice_.facet == "language" else suite.languages
    return not roles.is_polished(suite) and roles.overall_languages(manifest).issuperset(languages)


def _extreme(
    pick: Callable[..., Any], kind: Literal["flagged", "caught"], rates: Rates, among: list[Slice]
) -> Rate | None:
    """Return the rate that `pick` chooses, with the key of its slice."""
    known = [rate | {"slice": slice_.key} for slice_ in among if (rate := rates[slice_][kind])]
    return pick(known, key=lambda rate: rate["value"], default=None)
