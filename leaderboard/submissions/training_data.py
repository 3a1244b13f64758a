"""What an entry was trained on, set against a release's sources."""

from typing import Any, NamedTuple

from evaluator.releases import exposure


class Seen(NamedTuple):
    """The suites that share a source with an entry's training data, and the share of the ranked suites that do not.

    Both are None if the entry has not declared its training data.
    """

    seen_suites: list[str] | None
    unseen_share: float | None


def seen_by(trained_on: list[str] | None, manifest: dict[str, Any], *, is_baseline: bool) -> Seen:
    """A baseline is trained on the release's public splits at most."""
    if trained_on is None and not is_baseline:
        return Seen(None, None)
    seen = exposure.seen_suites(manifest, trained_on) if trained_on else []
    ranked = [suite["name"] for suite in manifest["suites"] if suite["ranked"]]
    return Seen(seen, round(sum(suite not in seen for suite in ranked) / len(ranked), 4))


def with_other_names(sources: list[str], manifest: dict[str, Any]) -> list[str]:
    """Add the sources' data sets, by which a later release may know them."""
    datasets = (source.get("datasets", []) for source in manifest["sources"] if source["name"] in sources)
    return sorted({*sources, *(name for names in datasets for name in names)})
