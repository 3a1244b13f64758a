"""`detectboard release`: build, audit and publish releases, and generate their texts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from detectboard.cli import options
from detectboard.cli.output import ProgressBar, print_json, progress_bar
from detectboard.cli.release_report import print_audit, print_build, with_crossings
from evaluator import fixtures
from evaluator.errors import InputError

if TYPE_CHECKING:
    from evaluator.building.context import BuildContext
    from evaluator.building.recipe import Recipe
    from evaluator.release.folder import Release

app = typer.Typer(help="Build, audit, grow, publish and export releases.", no_args_is_help=True)

RecipeArgument = Annotated[
    Path, typer.Argument(help=f"A TOML recipe, or one that ships: {', '.join(fixtures.RECIPES)}.")
]
SourcesOption = Annotated[
    Path | None, typer.Option(exists=True, file_okay=False, help="Where its files are. By default, beside the recipe.")
]
FolderArgument = Annotated[Path, typer.Argument(help="A folder that `release build` wrote.")]


@app.command()
def build(
    recipe: RecipeArgument,
    out: Annotated[Path, typer.Option(help="A new folder for the release.")],
    sources: SourcesOption = None,
    afresh: Annotated[
        bool,
        typer.Option("--afresh", help="Prepare every text again, even if the recipe only adds to the current release."),
    ] = False,
    name: Annotated[str, typer.Option(help="The release's name, in place of the recipe's.")] = "",
    require_free_name: Annotated[
        bool, typer.Option("--require-free-name", help="Stop at once if a published release has that name.")
    ] = False,
) -> None:
    """Build and audit a release, split with this deployment's key. Exits with 1 if the audit fails."""
    from evaluator.building.build import build_release
    from evaluator.building.growth.detecting import as_additions
    from evaluator.building.growth.growing import grow_release

    with progress_bar(lines=True) as bar:
        plan, context = _open(recipe, sources, bar)
        if name:
            plan = plan.renamed(name)
        current = None if afresh else _current_release()
        if current and (additions := as_additions(plan, current, context)):
            built = grow_release(current, additions, out, context)
        else:
            if require_free_name:
                _require_free_name(plan.name)
            built = build_release(plan, out, context)
    raise typer.Exit(not print_build(built))


@app.command()
def grow(
    out: Annotated[Path, typer.Option(help="A new folder for the successor.")],
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="A table of texts, or a TOML recipe of additions."),
    ] = None,
    generator: Annotated[str, typer.Option(help="Who wrote the table's machine texts: all, if it has no labels.")] = "",
    model: Annotated[
        str, typer.Option(help="A model to write new texts: a Hub id, a folder, or a name at --endpoint.")
    ] = "",
    endpoint: Annotated[str, typer.Option(help="An OpenAI-compatible server. It will see hidden text.")] = "",
    task: Annotated[
        str, typer.Option(help="What the model does. By default, what the suite's own generators did.")
    ] = "",
    count: Annotated[
        int | None, typer.Option(min=1, help="How many groups of each source the model writes for.")
    ] = None,
    suite: Annotated[str, typer.Option(help="The suite to add to, if there are several.")] = "",
    new_suite: Annotated[
        str, typer.Option(help="Make an unranked suite of this name, with that suite's human texts.")
    ] = "",
    public: Annotated[
        bool, typer.Option("--public", help="Put the generator's texts in the public splits too.")
    ] = False,
    name: Annotated[str, typer.Option(help="The successor's name. By default, NAME.2, NAME.3 and so on.")] = "",
    base: Annotated[
        Path | None, typer.Option("--from", help="A release's folder, in place of the current one.")
    ] = None,
    sources: SourcesOption = None,
    then_publish: Annotated[bool, typer.Option("--publish", help="Make it current, if its audit passes.")] = False,
) -> None:
    """Add a generator or a source to the current release, keeping all of its texts. Exits with 1 if the audit fails."""
    from evaluator.building.growth.growing import grow_release
    from evaluator.building.growth.one_step import Addition, additions_for
    from evaluator.release.folder import Release
    from leaderboard.startup import open_deployment

    addition = Addition(
        file=file,
        generator=generator,
        model=model,
        endpoint=endpoint,
        task=task,
        count=count,
        suite=suite,
        new_suite=new_suite,
        public=public,
        name=name,
    )
    open_deployment()
    from leaderboard.releases.recipes import context_for

    release = Release.open(base) if base else _current_release()
    if release is None:
        raise InputError("No release is current. Publish one, or name a release's folder with --from.")
    additions = additions_for(release, addition)
    with progress_bar(lines=True) as bar:
        context = context_for(file or out, sources if addition.is_recipe else None, bar.stage, bar.progress)
        built = grow_release(release, additions, out, context)
    if not print_build(built):
        raise typer.Exit(1)
    if then_publish:
        publish(out)


@app.command()
def audit(folder: FolderArgument, as_json: options.Json = False) -> None:
    """Look for shortcuts and overlap in a release, and against this deployment's others. Exits with 1 if it fails."""
    from evaluator.building import audit
    from evaluator.release import validation
    from evaluator.release.folder import Release

    built = Release.open(folder)
    validation.check_shape(built)
    audited = with_crossings(audit.audit(built), built)
    if as_json:
        suites = {
            suite.name: {"ranked": suite.ranked, "texts": suite.texts, **audited.suites[suite.name].to_json()}
            for suite in built.suites
        }
        failures = audited.failures
        print_json({"passed": not failures, "length_bins": audit.LENGTH_BINS, "suites": suites, "failures": failures})
    else:
        print_audit(built.suites, audited)
    raise typer.Exit(bool(audited.failures))


@app.command()
def publish(
    folder: FolderArgument,
    reason: Annotated[str, typer.Option(help="Why to publish despite a failed audit. The board shows it.")] = "",
) -> None:
    """Make a release current, and queue the baselines and every live entry on it."""
    from evaluator.release.folder import Release
    from leaderboard.startup import open_deployment

    built = Release.open(folder)
    open_deployment()
    from leaderboard.submissions.models import WORKING
    from leaderboard.workflows import publishing

    release = publishing.publish(publishing.add_draft(built), reason)
    queued = release.runs.filter(state__in=WORKING).count()
    role = "published as a shared task" if release.is_task else "the current release"
    print(f"{release.name} is {role}. {queued} runs are queued on it.")


@app.command()
def export(
    name: Annotated[str, typer.Argument(help="A finished shared task, or a retired release.")],
    out: Annotated[Path, typer.Option(help="A new folder for the files.")],
) -> None:
    """Write a frozen board as static pages, with its final table and each entry's provenance."""
    from evaluator.destination import check_destination
    from leaderboard.startup import open_deployment

    open_deployment()
    from leaderboard.releases.models import Release
    from leaderboard.web.archive.pages import archive_files

    if (release := Release.public().filter(name=name).first()) is None:
        raise InputError(f"There is no published release called {name!r:.60}.")
    check_destination(out)
    for file, content in archive_files(release):
        (out / file).parent.mkdir(parents=True, exist_ok=True)
        (out / file).write_bytes(content)
    print(f"Wrote the frozen board of {release}. Open {out / 'index.html'}.")


@app.command()
def generate(
    recipe: RecipeArgument,
    out: Annotated[Path, typer.Option(help="A folder for the texts.")],
    sources: SourcesOption = None,
) -> None:
    """Write a recipe's generated sources as labelled files, without building a release."""
    from evaluator.building.export import export_generated

    with progress_bar(lines=True) as bar:
        plan, context = _open(recipe, sources, bar)
        counts = export_generated(plan, out, context)
    for name, count in counts.items():
        print(f"Wrote {count:,} texts to {out / name}.jsonl.")


def _open(recipe: Path, sources: Path | None, bar: ProgressBar) -> tuple[Recipe, BuildContext]:
    """Read a recipe, given as a path or a shipped name, and open the deployment that it will be built in."""
    from evaluator.building.recipe import read_recipe
    from leaderboard.startup import open_deployment

    if not recipe.is_file():
        recipe = fixtures.RECIPES.get(str(recipe).removesuffix(".toml"), recipe)
    bar.stage(f"Reading {recipe.name}")
    plan = read_recipe(recipe)
    open_deployment()
    from leaderboard.releases.recipes import context_for

    return plan, context_for(recipe, sources, bar.stage, bar.progress)


def _require_free_name(name: str) -> None:
    from leaderboard.releases.models import Release

    if Release.public().filter(name=name).exists():
        raise InputError(f"A release called {name} is already published. Give this one another name.")


def _current_release() -> Release | None:
    """Open the current release of the deployment, which must be open."""
    from leaderboard.releases import files
    from leaderboard.releases.models import Release

    current = Release.current()
    return files.fetch(current) if current else None
