"""A recipe: the TOML file that says what a release is made of."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from evaluator.errors import InputError
from evaluator.metrics.names import OVERALL

Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_.-]{0,49}$")]
Title = Annotated[str, Field(max_length=100)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Fields(Strict):
    """Which of a file's fields holds what. A record has `text` and `label`, or else `human`, `machine` or both."""

    text: str = "text"
    label: str = "label"
    human: str | None = None
    machine: str | None = None
    question: str = "question"
    group: str = "group"
    domain: str = "domain"
    generator: str = "generator"
    attack: str = "attack"


class Source(Strict):
    """Labelled texts. `label`, `domain`, `generator` and `attack` give a value to every row that has none."""

    layout: Literal["table", "hc3", "sotu"] = "table"
    files: list[str] = []
    fields: Fields = Fields()
    join: Name | None = None
    label: Literal["human", "machine"] | None = None
    domain: str = ""
    generator: str = ""
    attack: str = ""
    exposure: Literal["public-source", "fresh"] = "public-source"
    licence: str = "unknown"
    credit: str = ""

    @model_validator(mode="after")
    def _has_files(self) -> Self:
        if not self.files and self.layout != "sotu":
            raise ValueError("files must list at least one file or pattern")
        return self


class Suite(Strict):
    name: Name
    title: Title = ""
    description: str = ""
    sources: list[Name] = Field(min_length=1)
    ranked: bool = True


class Recipe(Strict):
    name: Name
    title: Title = ""
    description: str = ""
    demo: bool = False
    sources: dict[Name, Source]
    suites: list[Suite] = Field(min_length=1, max_length=50)

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names = [suite.name for suite in self.suites]
        if len({*names, OVERALL}) <= len(names):
            raise ValueError(f"each suite needs a name of its own, other than {OVERALL}")
        if not any(suite.ranked for suite in self.suites):
            raise ValueError("at least one suite must be ranked")
        for suite in self.suites:
            if unknown := [name for name in suite.sources if name not in self.sources]:
                raise ValueError(f"suite {suite.name} uses the source {unknown[0]}, which is not defined")
        return self


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}.") from None


def explain(error: ValidationError) -> str:
    problems = [(".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")) for e in error.errors()[:5]]
    return "; ".join(f"{place}: {message}" if place else message for place, message in problems)
