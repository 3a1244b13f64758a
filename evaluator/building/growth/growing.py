"""From a release and some additions to its successor, in which every earlier row is as it was."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from evaluator.building import funnel, reserve, suites, writing
from evaluator.building.attacks.suites import derive
from evaluator.building.build import require_held_out
from evaluator.building.context import BuildContext
from evaluator.building.groups import key_fingerprint
from evaluator.building.growth import earlier
from evaluator.building.growth.additions import Additions, Plan, plan_growth
from evaluator.building.growth.fitting import fit_lengths
from evaluator.building.growth.new_texts import gather_new
from evaluator.building.languages import fill_languages
from evaluator.building.preparation import clean_sources
from evaluator.building.recipe import Recipe, Suite
from evaluator.building.rows import Corpus, Row
from evaluator.building.splitting import assign_splits
from evaluator.destination import check_destination
from evaluator.errors import InputError
from evaluator.release.folder import PUBLIC_SPLITS, RESERVE, Release
from evaluator.release.limits import largest_loss
from evaluator.release.slices import MIN_GROUPS
from evaluator.release.validation import check_shape


def grow_release(base: Release, additions: Additions, out: Path, context: BuildContext) -> Release:
    """Write the successor of `base` in the folder `out`, which must be new or empty."""
    check_shape(base)
    if any(other.is_handed_out and other.manifest == base.manifest for other in context.earlier):
        raise InputError(f"{base.manifest.name} has handed out its test texts, so no successor could hide them.")
    if base.manifest.key_fingerprint != key_fingerprint(context.key):
        raise InputError(f"{base.manifest.name} was built with another split key, so it cannot grow with this one.")
    plan = plan_growth(base.manifest, additions, [other.manifest.name for other in context.earlier])
    recipe = plan.after
    plan = plan._replace(after=_with_hidden_suites(recipe, base))
    check_destination(out)
    if all(other.manifest != base.manifest for other in context.earlier):
        context = replace(context, earlier=[*context.earlier, base])
    context.on_stage(f"Reading {base.manifest.name}")
    old = earlier.rows_by_suite(base, plan.before)
    old_rows = [row for suite in plan.before.suites if suite.sources for row in old[suite.name]]
    held = earlier.as_sources(plan.before, old)
    new = gather_new(plan, base.manifest, held, context)
    _require_held_out(plan, old_rows, new)
    context.on_stage("Cleaning")
    fill_languages(new.values(), old_rows)
    clean_sources(new.values(), [row for corpus in held.values() for row in corpus.rows])
    context.on_stage("Grouping")
    earlier.join_groups([row for corpus in new.values() for row in corpus.rows], old_rows)
    in_reserve = assign_splits(plan.after, new, context)
    earlier.keep_sides(new.values(), old_rows)
    context.on_stage("Matching lengths")
    offered = {suite.name: _offered(suite, plan, new, held) for suite in plan.after.suites}
    ordinary = [suite for suite in plan.after.suites if suite.sources]
    added = {suite.name: _assemble(suite, plan, offered[suite.name], old, context.key) for suite in ordinary}
    suites.drop_leaks(list(added.values()), context.earlier)
    _extend_reserve([(suite, added[suite.name]) for suite in ordinary], old_rows, in_reserve, context.key)
    for suite in plan.after.suites:
        if suite.of and suite.name in old:
            added[suite.name] = Corpus([])
        elif suite.of:
            added[suite.name] = derive(suite, old.get(suite.of, []) + added[suite.of].rows, plan.after, context)
        if suite.name not in old:
            funnel.require_enough(plan.after, suite, added[suite.name], offered[suite.name])
    _require_growth(plan, added, new)
    for name, rows in old.items():
        added[name].rows += rows
    context.on_stage("Writing and auditing")
    return writing.write_release(out, recipe, new, added, context.key, base)


def _with_hidden_suites(recipe: Recipe, base: Release) -> Recipe:
    """Mark as hidden each suite that has no public splits, as one made of a source's own test split has none."""
    hidden = {suite.name for suite in base.suites if not suite.has_public_splits}
    marked = [suite.model_copy(update={"hidden": suite.hidden or suite.name in hidden}) for suite in recipe.suites]
    return recipe.model_copy(update={"suites": marked})


def _offered(suite: Suite, plan: Plan, new: Mapping[str, Corpus], held: Mapping[str, Corpus]) -> dict[str, Corpus]:
    """Return the sources that offer a suite rows: the new texts, and all those of an earlier source that it gains."""
    had = [name for each in plan.before.suites if each.name == suite.name for name in each.sources + each.human_sources]
    offered = dict(new)
    for name in held.keys() & set(suite.sources + suite.human_sources).difference(had):
        more = new.get(name, Corpus([]))
        offered[name] = replace(more, rows=held[name].rows + more.rows)
    return offered


def _assemble(
    suite: Suite, plan: Plan, sources: Mapping[str, Corpus], old: Mapping[str, list[Row]], key: bytes
) -> Corpus:
    """Return the rows that a suite gains."""
    rows = old.get(suite.name, [])
    corpus = suites.select(suite, plan.after, sources, key, rows)
    inherited = rows or [row for row in corpus.rows if row.source in plan.before.sources]
    earlier.inherit_facets(corpus.rows, inherited)
    earlier.keep_language_unstated(corpus.rows, inherited)
    earlier.drop_known(corpus, rows)
    if not suite.human_only:
        suites.keep_matched(corpus, partial(fit_lengths, earlier=rows))
        earlier.drop_known(corpus, rows)  # a cut can leave a text the same as an earlier one
    return corpus


def _extend_reserve(
    added: list[tuple[Suite, Corpus]], old_rows: list[Row], in_reserve: dict[str, bool], key: bytes
) -> None:
    """Keep every earlier group in or out of the reserve, and draw for new ones, if there is a reserve to add to."""
    reserved = {row.group for row in old_rows if row.split == RESERVE}
    if reserved:
        settled = in_reserve | {row.group: row.group in reserved for row in old_rows}
        reserve.choose_reserve(added, key, settled, reserved)


def _require_held_out(plan: Plan, old_rows: list[Row], new: Mapping[str, Corpus]) -> None:
    """Raise unless each generator that is newly held out has written texts, and none that is public."""
    public = {row.generator for row in old_rows if row.split in PUBLIC_SPLITS}
    if exposed := [name for name in plan.additions.held_out if name in public]:
        raise InputError(f"{exposed[0]} cannot be held out: {plan.before.name} has its texts in a public split.")
    generators = {row.generator for row in old_rows} | {row.generator for corpus in new.values() for row in corpus.rows}
    if any(corpus.rows for corpus in new.values()):  # otherwise the funnel has the cause
        require_held_out(plan.after, generators | set(plan.before.held_out))


def _require_growth(plan: Plan, added: Mapping[str, Corpus], new: Mapping[str, Corpus]) -> None:
    """Raise an `InputError` with the cause, unless the release gains hidden texts that are of some use."""
    for suite in plan.before.suites:
        corpus = added[suite.name]
        groups = len({row.group for row in corpus.rows if row.split == "test"})
        if groups < MIN_GROUPS and corpus.dropped["no match in length"] > len(corpus.rows):
            cause = (
                f"The new texts are too short for suite {suite.name}, whose own cannot be cut to meet them, and only "
                f"{groups} hidden groups are left. Make them a new suite with its human texts, as --new-suite does: "
                "there, both classes are cut."
            )
            raise InputError("\n".join([cause, *funnel.describe_funnels(funnel.funnels_of(suite, corpus, new))]))
    if any(row.split == "test" for corpus in added.values() for row in corpus.rows):
        return
    funnels = [each for suite in plan.after.suites for each in funnel.funnels_of(suite, added[suite.name], new)]
    if not funnels:
        raise InputError(f"Nothing is new: {plan.before.name} already has each of these files and generators.")
    cause = f"No hidden text is left to add to {plan.before.name}. {largest_loss(funnels)}"
    raise InputError("\n".join([cause, *funnel.describe_funnels(funnels)]))
