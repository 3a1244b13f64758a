"""What is added to a release, and the recipe of the successor that it makes."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from evaluator.building.recipe import Generator, Recipe, RecipeTable, Source, Titles, host_paths, read_toml, validated
from evaluator.errors import InputError
from evaluator.records import Json
from evaluator.release.manifest import Manifest, Name, Title

# What may differ when a source of the release is given again. Anything else would misdescribe its earlier texts.
GROWING_KEYS: Json = {
    **dict.fromkeys(("files", "exclude", "folder", "hub", "github", "url"), True),
    "generate": {"generators", "count", "share", "attempts"},
}
SUITE_LISTS, SUITE_WORDING = ("sources", "human_sources"), ("title", "description")


class Additions(RecipeTable):
    """A recipe that need hold only what is new. A suite that the release has needs only its name and new sources.

    It may as well be the release's whole recipe, with more in it.
    """

    name: Name | None = None
    title: Title = ""
    description: str = ""
    demo: bool = False
    test_only: bool = False
    held_out: list[str] = []
    titles: Titles = {}
    generators: dict[Name, Generator] = {}
    sources: dict[Name, Source] = {}
    suites: list[Json] = []

    def host_paths(self) -> list[str]:
        """List the paths in it that could lie outside the folder of its sources."""
        return host_paths(self.sources.values(), self.generators.values())


class Plan(NamedTuple):
    """The recipes of a release and of its successor, and the additions that lead from one to the other."""

    before: Recipe
    additions: Additions
    after: Recipe


def read_additions(path: Path, name: str = "") -> Additions:
    """Read and validate a file of additions, with another `name` for the successor if one is given."""
    return validated(Additions, read_toml(path) | ({"name": name} if name else {}), str(path))


def recipe_of(manifest: Manifest) -> Recipe:
    """Return the recipe that a release records."""
    if manifest.recipe is None:
        raise InputError(f"{manifest.name} has no recipe, as a public download has none, so it cannot grow.")
    return validated(Recipe, manifest.recipe, f"The recipe of {manifest.name}")


def plan_growth(manifest: Manifest, additions: Additions, taken_names: Collection[str] = ()) -> Plan:
    """Merge additions into a release's recipe. Unless they give the successor a free name, it gets the next one."""
    before = recipe_of(manifest)
    merged = before.model_dump(exclude_defaults=True)
    name = additions.name
    if not name or name == before.name or name in taken_names:
        name = next_name(before.name, taken_names)
    is_retitled = additions.title not in ("", manifest.title, _title_stem(manifest.title))
    merged |= {
        "name": name,
        "title": additions.title if is_retitled else _next_title(manifest.title, name),
        "description": additions.description or before.description,
        "demo": before.demo or additions.demo,
        "held_out": list(dict.fromkeys([*before.held_out, *additions.held_out])),
        "titles": {
            facet: before.titles.get(facet, {}) | additions.titles.get(facet, {})
            for facet in before.titles | additions.titles
        },
        "generators": before.generators | additions.generators,
        "sources": before.sources | {name: _merged_source(name, before, additions) for name in additions.sources},
        "suites": _merged_suites(before, additions),
    }
    if additions.test_only and not before.test_only:
        raise InputError(f"{before.name} is not test_only, and its successor cannot be.")
    after = validated(Recipe, merged, f"What is added to {before.name}")
    _require_use(before, additions, after)
    return Plan(before, additions, after)


def next_name(name: str, taken: Collection[str] = ()) -> str:
    """Return the name of a release's successor.

    >>> next_name("course-2027"), next_name("course-2027.2"), next_name("starter", ["starter.2"])
    ('course-2027.2', 'course-2027.3', 'starter.3')
    """
    numbered = re.fullmatch(r"(.+)\.(\d{1,4})", name)
    stem, number = (numbered[1], int(numbered[2]) + 1) if numbered else (name, 2)
    while (candidate := f"{stem:.44}.{number}") in taken:
        number += 1
    return candidate


def _next_title(title: str, name: str) -> str:
    """Tell the successor's title from its predecessor's, by the number at the end of its name or else the name."""
    ending = name.rpartition(".")[2]
    mark = ending if ending.isdecimal() else name
    return f"{_title_stem(title)[: 97 - len(mark)]} ({mark})"


def _title_stem(title: str) -> str:
    return re.sub(r" \([a-z0-9_.-]+\)$", "", title)


def _merged_source(name: str, before: Recipe, additions: Additions) -> Source:
    """Return an added source. If the release has it already, it may bring only more files or generators."""
    source, earlier = additions.sources[name], before.sources.get(name)
    if earlier is None:
        return source
    old, new = earlier.model_dump(exclude=GROWING_KEYS), source.model_dump(exclude=GROWING_KEYS)
    if changed := [key for key in old if old[key] != new[key]]:
        raise InputError(
            f"Source {name} is in {before.name} with another value of {changed[0]}. "
            "Its earlier texts stay as they are, so give it as it was, or give the new source another name."
        )
    if source.generate and earlier.generate:
        generators = list(dict.fromkeys([*earlier.generate.generators, *source.generate.generators]))
        return source.model_copy(update={"generate": source.generate.model_copy(update={"generators": generators})})
    return source


def _merged_suites(before: Recipe, additions: Additions) -> list[Json]:
    """Add sources to the release's suites, and new suites after them. With one suite to join, it need not be named."""
    suites = {suite.name: suite.model_dump() for suite in before.suites}
    given = additions.suites
    if not given and len(ordinary := [suite for suite in before.suites if suite.sources]) == 1:
        given = [{"name": ordinary[0].name, "sources": list(additions.sources)}]
    new = []
    for suite in given:
        earlier = suites.get(str(suite.get("name")))
        if earlier is None:
            new.append(suite)
            continue
        for key, value in suite.items():
            if key in SUITE_LISTS and isinstance(value, list):
                earlier[key] += [source for source in value if source not in earlier[key]]
            elif key in (*SUITE_LISTS, *SUITE_WORDING) or key not in earlier:
                earlier[key] = value  # if it is no key of a suite, validation says so
            elif value != earlier[key]:
                raise InputError(
                    f"Suite {suite['name']} is in {before.name} with another value of {key}. "
                    "A suite that grows can only gain sources."
                )
    return [*suites.values(), *new]


def _require_use(before: Recipe, additions: Additions, after: Recipe) -> None:
    """Raise unless each new source is of use, and each generator that will run is among the additions."""
    used = {name for suite in after.suites for name in suite.sources + suite.human_sources}
    used |= {source.generate.of for source in after.sources.values() if source.generate}
    if unused := [name for name in additions.sources if name not in used and name not in before.sources]:
        names = ", ".join(suite.name for suite in before.suites if suite.sources)
        raise InputError(f"Source {unused[0]} is in no suite. Add it to a new one, or to one of these: {names}.")
    to_run = [generator for name in additions.sources for generator in new_generators(name, before, after)]
    to_run += [suite.paraphraser for suite in after.suites[len(before.suites) :] if suite.paraphraser]
    # A release does not record a generator's endpoint, so its own record of one is not enough to run it.
    if undefined := [generator for generator in to_run if generator not in additions.generators]:
        raise InputError(f"The generator {undefined[0]} must be under [generators] in what is added.")


def new_generators(name: str, before: Recipe, after: Recipe) -> list[str]:
    """List the generators of a source that have not written for it yet."""
    generation, earlier = after.sources[name].generate, before.sources.get(name)
    done = earlier.generate.generators if earlier and earlier.generate else []
    return [generator for generator in generation.generators if generator not in done] if generation else []
