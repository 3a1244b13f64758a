"""Telling when a whole recipe only adds to a release, so that building it can leave that release's texts alone."""

from evaluator.building.context import BuildContext
from evaluator.building.corpora.file_sources import file_source_of
from evaluator.building.corpora.sources import find_files
from evaluator.building.groups import key_fingerprint
from evaluator.building.growth.additions import SUITE_LISTS, SUITE_WORDING, Additions, new_generators, plan_growth
from evaluator.building.growth.one_step import generators_in
from evaluator.building.recipe import Recipe
from evaluator.errors import InputError
from evaluator.records import Json
from evaluator.release.folder import PUBLIC_SPLITS, Release, file_hash


def as_additions(recipe: Recipe, release: Release, context: BuildContext) -> Additions | None:
    """Return a recipe as additions, if it has all that the release has, unchanged, and something more.

    A release of format 1 is never grown unasked, since only a fresh build gains a reserve. Nor is one that has
    handed out its test texts, which only a fresh build leaves out.
    """
    if release.is_handed_out:
        return None
    additions = Additions.model_validate(dict(recipe) | {"suites": [suite.model_dump() for suite in recipe.suites]})
    try:
        before, _, after = plan_growth(release.manifest, additions)
    except InputError:  # it changes something
        return None
    is_whole = (
        _settings(after) == _settings(recipe)
        and all(recipe.generators[key].model == generator.model for key, generator in before.generators.items())
        and set(recipe.held_out).difference(before.held_out).isdisjoint(generators_in(release, *PUBLIC_SPLITS))
    )
    if not (is_whole and release.keeps_reserve and release.manifest.key_fingerprint == key_fingerprint(context.key)):
        return None
    has_more = _settings(before)["suites"] != _settings(after)["suites"]
    for card in release.manifest.sources:
        source, earlier = recipe.sources[card.name], before.sources[card.name]
        if source.generate and earlier.generate:
            if source.generate.model_copy(update={"generators": earlier.generate.generators}) != earlier.generate:
                return None
            has_more |= bool(new_generators(card.name, before, after))
        elif source.layout != "sotu":
            file_source = file_source_of(source, context)
            files = find_files(card.name, source, file_source)
            hashes = {file.name: file_hash(file_source.path(file.name)) for file in files}
            known = {name: value for name, value in card.revisions.items() if name != file_source.name}
            if not known.items() <= hashes.items():
                return None
            has_more |= len(hashes) > len(known)
    return additions if has_more else None


def _settings(recipe: Recipe) -> Json:
    """Return what in a recipe decides its texts, in a form that does not depend on the order of its lists."""
    suites = {
        suite.name: suite.model_dump(exclude=set(SUITE_WORDING))
        | {key: set(getattr(suite, key)) for key in SUITE_LISTS}
        for suite in recipe.suites
    }
    generations = {name: source.generate and set(source.generate.generators) for name, source in recipe.sources.items()}
    return {
        "suites": suites,
        "sources": generations,
        "generators": set(recipe.generators),
        "held_out": set(recipe.held_out),
        "test_only": recipe.test_only,
        "demo": recipe.demo,
    }
