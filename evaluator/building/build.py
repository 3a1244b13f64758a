"""From a recipe to a release. The same recipe, sources and key give the same files."""

from pathlib import Path

from evaluator.building import funnel, groups, reserve, suites, writing
from evaluator.building.attacks.suites import derive
from evaluator.building.context import BuildContext
from evaluator.building.gathering import gather
from evaluator.building.languages import fill_languages
from evaluator.building.preparation import clean_sources
from evaluator.building.recipe import Recipe
from evaluator.building.splitting import assign_splits
from evaluator.destination import check_destination
from evaluator.errors import InputError
from evaluator.release.folder import Release


def build_release(recipe: Recipe, out: Path, context: BuildContext) -> Release:
    """Build the release that a recipe describes in the folder `out`, which must be new or empty."""
    if not recipe.suites or not (any(suite.ranked for suite in recipe.suites) or recipe.is_human_only):
        raise InputError("The recipe needs at least one ranked suite, unless every suite is human_only.")
    check_destination(out)
    sources = gather(recipe, (name for suite in recipe.suites for name in suite.sources + suite.human_sources), context)
    require_held_out(recipe, {row.generator for corpus in sources.values() for row in corpus.rows})
    context.on_stage("Cleaning")
    fill_languages(sources.values())
    clean_sources(sources.values())
    context.on_stage("Grouping")
    groups.set_groups([row for corpus in sources.values() for row in corpus.rows])
    in_reserve = assign_splits(recipe, sources, context)
    context.on_stage("Matching lengths")
    built = {
        suite.name: suites.assemble(suite, recipe, sources, context.key) for suite in recipe.suites if suite.sources
    }
    suites.drop_leaks(list(built.values()), context.earlier)
    assembled = [(suite, built[suite.name]) for suite in recipe.suites if suite.sources]
    reserve.choose_reserve(assembled, context.key, in_reserve)
    for suite in recipe.suites:
        if suite.of:
            built[suite.name] = derive(suite, built[suite.of].rows, recipe, context)
        funnel.require_enough(recipe, suite, built[suite.name], sources)
    context.on_stage("Writing and auditing")
    return writing.write_release(out, recipe, sources, built, context.key)


def require_held_out(recipe: Recipe, generators: set[str]) -> None:
    """Raise an `InputError` if the recipe holds out a generator that is not among these."""
    if unknown := [name for name in recipe.held_out if name not in generators]:
        known = ", ".join(sorted(generators - {""})) or "none"
        raise InputError(f"held_out names {unknown[0]}, which wrote no text. The generators are: {known}.")
