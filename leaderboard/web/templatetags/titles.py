"""The titles of domains, generators and attacks, where a page has only their names."""

from django import template

from leaderboard.releases.models import Release

register = template.Library()


@register.simple_tag
def title_of(release: Release, facet: str, value: str) -> str:
    """Write the title that a release gives to a value of a facet."""
    return release.manifest.title_of(facet, value)
