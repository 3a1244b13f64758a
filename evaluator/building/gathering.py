"""A recipe's sources as raw rows with their anchors: read, sampled or generated."""

from collections.abc import Iterable, Mapping

from evaluator.building import groups
from evaluator.building.context import BuildContext
from evaluator.building.corpora.joins import link_by_position
from evaluator.building.corpora.mapping import as_language
from evaluator.building.corpora.sources import read_source
from evaluator.building.generation.sources import generate_source
from evaluator.building.recipe import Recipe
from evaluator.building.rows import Corpus


def gather(
    recipe: Recipe, wanted: Iterable[str], context: BuildContext, given: Mapping[str, Corpus] | None = None
) -> dict[str, Corpus]:
    """Read or generate the wanted sources, and those that they are generated from, unless those are `given`.

    Every file is read before anything is generated, so that a bad file is reported before the slow part.
    """
    needed, given = set(wanted), given or {}
    for name, source in reversed(recipe.sources.items()):
        if name in needed and source.generate and source.generate.of not in given:
            needed.add(source.generate.of)
    sources = {name: source for name, source in recipe.sources.items() if name in needed}
    corpora: dict[str, Corpus] = {}
    files = []
    for name, source in sources.items():
        if not source.generate:
            context.on_stage(f"Reading {name}")
            read = read_source(name, source, context)
            corpora[name] = Corpus(read.rows, read.revisions, read.losses)
            files += read.files
    link_by_position(files)
    groups.set_anchors([row for corpus in corpora.values() for row in corpus.rows])
    for name, source in sources.items():
        if source.generate:
            parent = given.get(source.generate.of) or corpora[source.generate.of]
            corpora[name] = generate_source(name, source.generate, recipe, parent, context)
            for row in corpora[name].rows:
                row.is_raw = not source.clean
                row.language = row.language or as_language(source.language)
        elif source.sample:
            corpus = corpora[name]
            chosen = groups.sample((row.anchor for row in corpus.rows), source.sample, context.key)
            corpus.keep([row for row in corpus.rows if row.anchor in chosen], "not sampled")
    return {name: corpora[name] for name in sources}
