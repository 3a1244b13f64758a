"""Reading and generating only the texts that a release lacks. Its own sources need not be at hand."""

from dataclasses import replace

from evaluator.building.context import BuildContext
from evaluator.building.corpora import patterns
from evaluator.building.corpora.file_sources import file_source_of
from evaluator.building.gathering import gather
from evaluator.building.growth.additions import Plan, new_generators
from evaluator.building.growth.one_step import generator_name
from evaluator.building.recipe import Recipe, Source
from evaluator.building.rows import HUMAN, Corpus
from evaluator.errors import InputError
from evaluator.release.manifest import Manifest


def gather_new(plan: Plan, manifest: Manifest, held: dict[str, Corpus], context: BuildContext) -> dict[str, Corpus]:
    """Return the raw rows of new sources, new files and new generators. `held` is what the release has of each source.

    A source that is given again is read whole, so that its earlier files still link the new ones to their groups.
    """
    sources = dict(plan.after.sources)
    wanted = []
    for name, source in plan.additions.sources.items():
        if source.generate:
            generators = new_generators(name, plan.before, plan.after)
            if not generators:
                continue
            sources[name] = source.model_copy(
                update={"generate": source.generate.model_copy(update={"generators": generators})}
            )
        elif name in held and not _is_at_hand(source, context):
            continue
        wanted.append(name)
    wanted += _partners_in_joins(plan, wanted, held)
    recipe = plan.after.model_copy(update={"sources": sources})
    parents = {name: _as_parent(name, corpus, recipe, wanted) for name, corpus in held.items() if name not in wanted}
    gathered = gather(recipe, wanted, context, parents)
    revisions = {card.name: card.revisions for card in manifest.sources}
    new = {}
    for name in (name for name in gathered if name in wanted):
        corpus, known = gathered[name], revisions.get(name)
        if known is not None and not sources[name].generate:
            rows = [row for row in corpus.rows if row.file and corpus.revisions[row.file] != known.get(row.file)]
            if not rows:
                continue
            corpus = Corpus(rows, corpus.revisions)
        new[name] = corpus
    return new


def _is_at_hand(source: Source, context: BuildContext) -> bool:
    """Return whether any of a source's files can be had."""
    if source.layout == "sotu":
        return True
    file_source = file_source_of(source, context)
    usual = ["AI/*.csv"] if source.layout == "glc" else ["*.jsonl"]
    return any(patterns.matches(pattern, file_source.candidates(pattern)) for pattern in source.files or usual)


def _partners_in_joins(plan: Plan, wanted: list[str], held: dict[str, Corpus]) -> list[str]:
    """List the earlier sources to read as well, since a wanted one is joined to their human texts.

    A release does not keep the ids and positions by which its rows were joined.
    """
    joins = {plan.after.sources[name].join for name in wanted} - {None}
    partners = []
    for name, source in plan.before.sources.items():
        if source.join in joins and name not in wanted and any(row.label == HUMAN for row in held[name].rows):
            if source.layout != "sotu":
                raise InputError(
                    f"The join {source.join} links new texts to those of source {name}, so give that source again, "
                    "with its files. They are read for their links alone."
                )
            partners.append(name)
    return partners


def _as_parent(name: str, corpus: Corpus, recipe: Recipe, wanted: list[str]) -> Corpus:
    """Return what the release has of a source, to generate from. Held-out generators are spared its public texts."""
    generations = [each for child in wanted if (each := recipe.sources[child].generate) and each.of == name]
    generators = [recipe.generators[key] for generation in generations for key in generation.generators]
    is_held_out = all(generator_name(each.model, each.endpoint) in recipe.held_out for each in generators)
    return replace(corpus, rows=[row for row in corpus.rows if row.split == "test" or not is_held_out])
