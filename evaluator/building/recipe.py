"""A recipe: the TOML file that says what a release is made of."""

import re
import tomllib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from evaluator.building.recipe_faults import describe_faults
from evaluator.errors import InputError
from evaluator.metrics.names import OVERALL
from evaluator.records import Json
from evaluator.release.manifest import NAME_PATTERN, Exposure, Name, Title

TaskName = Literal["answer", "short-answer", "continuation", "paraphrase", "polish", "L1", "L2"]
AttackName = Literal[
    "homoglyph",
    "zero_width_space",
    "whitespace",
    "upper_lower",
    "number",
    "article_deletion",
    "insert_paragraphs",
    "alternative_spelling",
    "perplexity_misspelling",
    "synonym",
    "paraphrase",
]
# What readers see in place of a value, by facet and then by value.
Titles = dict[Literal["domain", "generator", "attack"], dict[str, Title]]


class RecipeTable(BaseModel):
    """A table of the TOML file. An unknown key is an error, since it is probably a typing mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Fields(RecipeTable):
    """Which of a file's fields holds what. A record has `text` and `label`, or else `human`, `machine` or both.

    A role that is set to the empty string is not read.
    """

    text: str = "text"
    label: str = "label"
    human: str | None = None
    machine: str | None = None
    question: str = "question"
    group: str = "group"
    id: str = "id"
    split: str = "split"
    domain: str = "domain"
    language: str = "language"
    generator: str = "generator"
    attack: str = "attack"


class Generator(RecipeTable):
    """A model that writes machine text.

    `model` is a Hub id (`org/name[@revision]`) or a folder; or, with `endpoint`, the model's name on that server.
    """

    model: str
    endpoint: Annotated[str, Field(pattern=r"^https?://")] | None = None
    batch: int = Field(32, ge=1, le=1024)


class Generation(RecipeTable):
    """How a source is generated.

    Each generator does the task for `count` groups of another source. With `share`, they divide the groups.
    """

    task: TaskName
    of: Name
    generators: list[Name] = Field(min_length=1)
    count: PositiveInt | None = None
    share: bool = False
    attempts: int = Field(3, ge=1, le=10)


class Source(RecipeTable):
    """Labelled texts. `label`, `domain`, `language`, `generator` and `attack` give a value to rows that have none.

    With `human_labels`, those label values mean human and every other means machine. Without `clean`, texts are kept
    exactly as they are. `exclude` lists patterns of files to leave out. `split` is that of rows that have none.
    """

    layout: Literal["table", "hc3", "glc", "sotu"] = "table"
    files: list[str] = []
    exclude: list[str] = []
    folder: str = ""
    hub: Annotated[str, Field(pattern=r"^\w[\w.-]*/\w[\w.-]*@\w[\w.-]*$")] | None = None
    github: Annotated[str, Field(pattern=r"^\w[\w.-]*/\w[\w.-]*@[0-9a-f]{7,40}(/\w[\w.-]*)*$")] | None = None
    generate: Generation | None = None
    fields: Fields = Fields()
    join: Name | None = None
    rows_per_group: PositiveInt | None = None
    sample: PositiveInt | None = None
    label: Literal["human", "machine"] | None = None
    human_labels: list[str | int | bool] = []
    clean: bool = True
    split: Literal["train", "dev", "test"] | None = None
    domain: Title = ""
    language: Title = ""
    generator: Title = ""
    attack: Title = ""
    exposure: Literal["public-source", "fresh"] | None = None
    licence: str = "unknown"
    credit: str = ""
    url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    redistribute: bool = False
    sealed: bool = False
    datasets: list[Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$")]] = []

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        """Check that the source is either read from one place or generated."""
        if self.generate and self.model_fields_set & {
            "layout",
            "files",
            "exclude",
            "hub",
            "github",
            "fields",
            "sample",
            "split",
        }:
            raise ValueError("a generated source reads no files of its own")
        if not (self.generate or self.files or self.layout != "table"):
            raise ValueError("`files` must list at least one file or pattern")
        if self.hub and self.github:
            raise ValueError("give `hub` or `github`, not both")
        if self.sealed and self.redistribute:
            raise ValueError("a sealed source cannot be redistributed, since the download would show what it is")
        return self

    @property
    def exposure_label(self) -> Exposure:
        """The declared exposure. By default, generated text is fresh and text from files is public."""
        return self.exposure or ("fresh" if self.generate else "public-source")


class Suite(RecipeTable):
    """A set of texts on which detectors are measured together.

    It is made of `sources`, or else derived from `count` hidden groups of the earlier suite named by `of`.
    `human_sources` add their human texts only. A `paired` suite keeps only the groups that have both classes. Machine
    texts with no attack are recorded under the attack `reference`, and stay out of the suite's own figures. In a
    `human_only` suite, human texts are. A `hidden` suite has no public splits.
    """

    name: Name
    title: Title = ""
    description: str = ""
    ranked: bool = True
    sources: list[Name] = []
    human_sources: list[Name] = []
    paired: bool = False
    reference: Title = ""
    human_only: bool = False
    hidden: bool = False
    of: Name | None = None
    attacks: list[AttackName] = []
    mixing: bool = False
    paraphraser: Name | None = None
    count: PositiveInt = 200

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        """Check that the suite is made of sources, or derived by attacks, or derived by mixing."""
        if bool(self.sources) == bool(self.of):
            raise ValueError("give either `sources`, or `of` to derive it from another suite")
        if bool(self.attacks) + self.mixing != bool(self.of):
            raise ValueError("`of` goes with either `attacks` or `mixing = true`, and each of those needs it")
        if self.ranked and (self.of or self.human_only):
            raise ValueError("attack, mixing and human-only suites are diagnostics: set ranked = false")
        if "paraphrase" in self.attacks and not self.paraphraser:
            raise ValueError("the paraphrase attack needs a paraphraser")
        return self


class Recipe(RecipeTable):
    """The sources, generators and suites of a release.

    `held_out` names generators, as rows record them, whose texts stay out of the public splits. A release that is
    `test_only` has no public splits.
    """

    name: Name
    title: Title = ""
    description: str = ""
    demo: bool = False
    test_only: bool = False
    held_out: list[str] = []
    titles: Titles = {}
    generators: dict[Name, Generator] = {}
    sources: dict[Name, Source]
    suites: list[Suite] = Field([], max_length=50)

    def renamed(self, name: str) -> Self:
        """Return the recipe under another name, which its title then shows too, to tell the two releases apart."""
        if not re.fullmatch(NAME_PATTERN, name):
            raise InputError("A name has at most 50 lower-case letters, digits, dots, underscores and hyphens.")
        title = f"{self.title[: 97 - len(name)]} ({name})" if self.title and name != self.name else self.title
        return self.model_copy(update={"name": name, "title": title})

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        """Check that suites have distinct names, and that every name used is defined before its use."""
        names = [suite.name for suite in self.suites]
        if len({*names, OVERALL}) <= len(names):
            raise ValueError(f"each suite needs a name of its own, other than {OVERALL}")
        for index, (name, source) in enumerate(self.sources.items()):
            if source.generate:
                _require(f"source {name}", [source.generate.of], list(self.sources)[:index], "a source above it")
                _require(f"source {name}", source.generate.generators, self.generators, "a generator")
        for index, suite in enumerate(self.suites):
            ordinary = [earlier.name for earlier in self.suites[:index] if earlier.sources and not earlier.human_only]
            _require(f"suite {suite.name}", suite.sources + suite.human_sources, self.sources, "a source")
            _require(f"suite {suite.name}", [suite.of], ordinary, "a suite of both classes above it")
            _require(f"suite {suite.name}", [suite.paraphraser], self.generators, "a generator")
        return self

    @property
    def is_human_only(self) -> bool:
        return all(suite.human_only for suite in self.suites)

    def is_hidden(self, suite: Suite) -> bool:
        """Return whether a suite has no public splits."""
        return self.test_only or suite.hidden or suite.human_only or bool(suite.of)

    def origin(self, name: str) -> str:
        """Return the source of files that a source is, or was in the end generated from."""
        generation = self.sources[name].generate
        return self.origin(generation.of) if generation else name

    def is_sealed(self, name: str) -> bool:
        """Return whether a source is sealed, or is generated from one that is and would give it away."""
        source = self.sources[name]
        return source.sealed or (source.generate is not None and self.is_sealed(source.generate.of))

    def host_paths(self) -> list[str]:
        """List the paths in the recipe that could lie outside the folder of its sources."""
        return host_paths(self.sources.values(), self.generators.values())


def host_paths(sources: Iterable[Source], generators: Iterable[Generator]) -> list[str]:
    """List the paths that could lie outside the folder of a recipe's sources."""
    named = [path for source in sources for path in (source.folder, *source.files)]
    named += [generator.model for generator in generators if not generator.endpoint]
    return [path for path in named if path.startswith(("/", "~", "./")) or ".." in Path(path).parts]


def _require(user: str, names: Iterable[str | None], known: Collection[str], kind: str) -> None:
    """Raise unless each of the names that `user` refers to is known."""
    for name in filter(None, names):
        if name not in known:
            raise ValueError(f"{user} uses {name}, which is not {kind}. It can use: {', '.join(known) or 'none'}")


def read_recipe(path: Path) -> Recipe:
    """Read and validate a recipe. Any fault is an `InputError` that names the file."""
    return validated(Recipe, read_toml(path), str(path))


def read_toml(path: Path) -> Json:
    """Read a TOML file. Any fault is an `InputError` that names it."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def validated[AnyTable: RecipeTable](model: type[AnyTable], written: Json, origin: str) -> AnyTable:
    """Return what was written as a model, or raise an `InputError` that lists its faults."""
    try:
        return model.model_validate(written)
    except ValidationError as error:
        raise InputError(f"{origin} cannot be used.\n{describe_faults(error, model, written)}") from None
