"""Which of a release's suites a detector could have seen, by what the manifest says of their sources."""

from collections.abc import Collection

from evaluator.release.manifest import Manifest, SourceCard, SuiteCard


def sealed_sources(manifest: Manifest) -> set[str]:
    """Return the names of the sources whose identity is kept from entrants."""
    return {source.name for source in manifest.sources if source.sealed}


def unsealed_suites(manifest: Manifest) -> list[str]:
    """List the ranked suites that have no sealed source."""
    sealed = sealed_sources(manifest)
    return [suite.name for suite in manifest.ranked_suites if sealed.isdisjoint(suite.sources)]


def protected_suites(manifest: Manifest) -> list[str]:
    """List the ranked suites that are fresh or sealed in both classes, so that no entrant can know their texts."""
    fresh = {source.name for source in manifest.sources if source.exposure == "fresh"}
    unknowable = fresh | sealed_sources(manifest)
    return [
        suite.name
        for suite in manifest.ranked_suites
        if unknowable.issuperset(suite.sources) or set(suite.exposure.values()) == {"fresh"}
    ]


def as_handed_out(suite: SuiteCard) -> SuiteCard:
    """Return the card of a suite whose hidden texts entrants have been given. None of them is fresh any more."""
    return suite.replace(exposure=dict.fromkeys(suite.exposure, "public-source"))


def declarable_sources(sources: list[SourceCard]) -> dict[str, set[str]]:
    """Return the sources that a submitter can declare as training data, each with its lower-case names.

    A sealed source is not among them, or declaring data sets in turn would show which it is.
    """
    names_by_source = {}
    for source in sources:
        if source.exposure == "public-source" and not source.sealed:
            names_by_source[source.name] = {source.name, *(name.lower() for name in source.datasets)}
    return names_by_source


def seen_sources(sources: list[SourceCard], trained_on: Collection[str]) -> list[str]:
    """List the sources that a detector was trained on.

    `trained_on` holds names of sources and Hub data sets. A data set also matches a source of its own name.
    """
    names = {form for name in trained_on for form in (name.lower(), name.lower().rpartition("/")[2])}
    return [source for source, known_as in declarable_sources(sources).items() if names & known_as]
