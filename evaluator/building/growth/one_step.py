"""The additions for one file or one model, so that the commonest kinds of growth need no recipe."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pyarrow.compute as pc

from evaluator.building.corpora.mapping import SourceFile, read_rows
from evaluator.building.growth.additions import Additions, read_additions, recipe_of
from evaluator.building.recipe import Recipe, Source, Suite, validated
from evaluator.building.rows import MACHINE, Row
from evaluator.data.table import Wanted
from evaluator.data.tables import read_batches
from evaluator.errors import InputError
from evaluator.records import Json
from evaluator.release.folder import PUBLIC_SPLITS, Release


@dataclass(frozen=True)
class Addition:
    """A `file` of texts, or a `model` to write some, for one `suite` of a release. The file may be a recipe instead.

    With `generator`, the file's machine texts are that generator's. With `new_suite`, the texts make an unranked suite
    of that name with the human texts of `suite`. A new generator's texts stay out of the public splits unless `public`.
    """

    file: Path | None = None
    generator: str = ""
    model: str = ""
    endpoint: str = ""
    task: str = ""
    count: int | None = None
    suite: str = ""
    new_suite: str = ""
    public: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        if bool(self.file) == bool(self.model):
            raise InputError("Give either a file to add, or a model to write new texts.")
        if self.model and self.generator:
            raise InputError("A model's texts are recorded under its own name, so it takes no generator's name.")
        if self.file and (self.endpoint or self.task or self.count):
            raise InputError("An endpoint, a task and a count go with a model, not with a file.")
        if self.is_recipe and (self.generator or self.suite or self.new_suite or self.public):
            raise InputError("A recipe names its own generators and suites, and those that it holds out.")

    @property
    def is_recipe(self) -> bool:
        return self.file is not None and self.file.suffix.lower() == ".toml"


def additions_for(release: Release, addition: Addition) -> Additions:
    """Spell out one file or one model as additions to a release. A file is named relative to its own folder."""
    if addition.file and addition.is_recipe:
        return read_additions(addition.file, addition.name)
    recipe = recipe_of(release.manifest)
    suite = _chosen_suite(recipe, addition.suite)
    hidden = release.table("test").filter((pc.field("suite") == suite.name) & (pc.field("label") == 0))
    human_sources = sorted(hidden["source"].unique().to_pylist())
    written: Json = {"name": addition.name or None, "sources": {}}
    known = {name.casefold(): name for name in generators_in(release, *PUBLIC_SPLITS, "test")}
    # In another letter case, a generator whose texts are public would pass for a new one, and be marked held out.
    generator = known.get(addition.generator.casefold(), addition.generator)
    generator = generator or generator_name(addition.model, addition.endpoint)
    writers = {generator}
    if addition.file:
        source = _source_of(addition.file, generator, suite)
        rows = _rows_of(addition.file, source)
        writers = {row.generator for row in rows}
        if all(row.label == MACHINE for row in rows):
            _require_questions(addition.file, rows, hidden["question"].to_pylist(), suite)
            source |= _protection_of(recipe, human_sources)
        written["sources"][_free_name(generator or addition.file.name.partition(".")[0], recipe.sources)] = source
    else:
        key = _free_name(generator, recipe.generators)
        written["generators"] = {key: {"model": addition.model, "endpoint": addition.endpoint or None}}
        for parent in human_sources:
            has_questions = any(hidden.filter(pc.field("source") == parent)["question"].to_pylist())
            task = addition.task or _task_of(recipe, suite) or ("answer" if has_questions else "continuation")
            name = _free_name(f"{key:.24}-{parent}", [*recipe.sources, *written["sources"]])
            generation = {"task": task, "of": parent, "generators": [key], "count": addition.count}
            written["sources"][name] = {"generate": generation}
    if not any(recipe.sources[name].clean for name in human_sources):
        # Beside raw human texts, cleaned ones would stand out by their tidiness.
        for source in written["sources"].values():
            source["clean"] = False
    if not (addition.public or suite.human_only):
        written["held_out"] = sorted(writers - generators_in(release, *PUBLIC_SPLITS) - {""})
    written["suites"] = [{"name": suite.name, "sources": list(written["sources"])}]
    if addition.new_suite:
        if addition.new_suite in [each.name for each in recipe.suites]:
            raise InputError(f"{recipe.name} already has a suite named {addition.new_suite}.")
        written["suites"][0] |= {"name": addition.new_suite, "human_sources": human_sources, "ranked": False}
        written["suites"][0]["hidden"] = not addition.public
    return validated(Additions, written, f"What is added to {recipe.name}")


def generator_name(model: str, endpoint: str | None) -> str:
    """Return the name under which a model's texts are recorded."""
    if model.startswith((".", "/")):
        return Path(model).name
    return model if endpoint else model.partition("@")[0]


def generators_in(release: Release, *splits: str) -> set[str]:
    return {name for split in splits for name in release.table(split, ["generator"])["generator"].unique().to_pylist()}


def _source_of(file: Path, generator: str, suite: Suite) -> Json:
    """Describe a table as a source. One without labels is the generator's or, in a suite of human texts, human."""
    source: Json = {"files": [file.name]}
    if generator:
        source |= {"generator": generator, "fields": {"generator": ""}}
    if (generator or suite.human_only) and "label" not in next(read_batches(file, Wanted(("text",)))).columns:
        source["label"] = "machine" if generator else "human"
    return source


def _rows_of(file: Path, source: Json) -> list[Row]:
    table = SourceFile("", file.name, validated(Source, source, str(file)))
    read_rows(table, file)
    return table.rows


def _require_questions(file: Path, rows: list[Row], asked: list[str], suite: Suite) -> None:
    """Raise if machine texts lack the questions that would put them in the groups, and so the splits, of a suite."""
    if rows and all(asked) and not any(row.question for row in rows):
        raise InputError(
            f"{file.name} has no question column, and questions are what links the texts of suite {suite.name}. "
            "Without them, answers to its public questions would be hidden, and answers to its hidden ones could be "
            "public. Name that column question. If these texts answer none of them, add the file with a recipe."
        )


def _protection_of(recipe: Recipe, human_sources: list[str]) -> Json:
    """Return the keys that make a model's counterparts of these texts as secret as they are."""
    keys: Json = {}
    if all(recipe.sources[name].exposure_label == "fresh" for name in human_sources):
        keys["exposure"] = "fresh"
    if any(map(recipe.is_sealed, human_sources)):
        keys["sealed"] = True
    return keys


def _chosen_suite(recipe: Recipe, name: str) -> Suite:
    """Return the suite of that name or, without one, the release's only suite that can gain sources."""
    suites = {suite.name: suite for suite in recipe.suites if suite.sources}
    if not name and len(suites) == 1:
        return next(iter(suites.values()))
    if name not in suites:
        raise InputError(f"Choose the suite to add to. {recipe.name} has: {', '.join(suites)}.")
    return suites[name]


def _task_of(recipe: Recipe, suite: Suite) -> str:
    """Return the task by which a suite's machine texts were generated from files, if they were."""
    generations = [generation for name in suite.sources if (generation := recipe.sources[name].generate)]
    return next((each.task for each in generations if not recipe.sources[each.of].generate), "")


def _free_name(words: str, taken: Collection[str]) -> str:
    """Make a name for a recipe's table, from a model's or a file's, that is not yet taken."""
    stem = re.sub(r"[^a-z0-9.]+", "-", words.rpartition("/")[2].lower()).strip(".-")[:45] or "added"
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name
