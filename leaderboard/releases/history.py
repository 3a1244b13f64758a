"""A release set against the others that this deployment has."""

from evaluator.building.groups import key_fingerprint
from evaluator.release import crossing, folder
from leaderboard.home import split_key
from leaderboard.releases import files
from leaderboard.releases.models import Release


def published() -> list[folder.Release]:
    """Open every published release."""
    return [files.fetch(release) for release in Release.public()]


def compare(release: Release) -> list[str]:
    """Find a stored release's crossings, and record them for its pages."""
    problems = crossings(files.fetch(release))
    if problems != release.crossings:
        Release.objects.filter(pk=release.pk).update(crossings=problems)
    return problems


def crossings(built: folder.Release) -> list[str]:
    """Say how a release's hidden and public texts cross with those of published ones, and what to do about it."""
    everything = published()
    others = [other for other in everything if other.manifest != built.manifest]
    is_published = len(others) < len(everything)
    problems = crossing.crossings(built, others, is_published=is_published)
    if not problems:
        return []
    if is_published:
        return [*problems, "Its figures may be too high, and it cannot be made current again. A new build can be."]
    if built.manifest.key_fingerprint != key_fingerprint(split_key()):
        return [*problems, "It was built with another split key: build it again here, with this one."]
    return [*problems, "Build it again here, which keeps each text on the side that it has had."]
