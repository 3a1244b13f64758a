import pytest

from tests.support import releases

RECIPE = """
name = "made"
{top}
[sources.texts]
{source}
[[suites]]
name = "main"
{suite}
"""


@pytest.fixture
def build(tmp_path):
    """Build a recipe that begins with a source called texts and a suite called main."""

    def built(source, suite='sources = ["texts"]', top="", key=b"key", **options):
        (tmp_path / "recipe.toml").write_text(RECIPE.format(top=top, source=source, suite=suite))
        out = tmp_path / f"release-{len(list(tmp_path.glob('release-*')))}"
        return releases.build(tmp_path / "recipe.toml", out, key, **options)

    return built
