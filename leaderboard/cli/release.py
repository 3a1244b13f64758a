"""`detectboard release`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import fixtures
from leaderboard.cli import options
from leaderboard.cli.output import Bar, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from evaluator.releases.context import Context
    from evaluator.releases.folder import Release
    from evaluator.releases.recipe import Recipe

app = typer.Typer(help="Build, audit and publish releases.", no_args_is_help=True)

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
) -> None:
    """Build and audit a release, split with this deployment's key."""
    from evaluator.releases.build import build_release
    from evaluator.releases.validation import small_slices

    with progress_bar(lines=True) as bar:
        plan, context = _open(recipe, sources, bar)
        built = build_release(plan, out, context)
    for kind in ("source", "suite"):
        for part in built.manifest[f"{kind}s"]:
            if dropped := ", ".join(f"{count:,} {reason}" for reason, count in part["dropped"].items()):
                print(f"Dropped from {kind} {part['name']}: {dropped}.")
    _print_audit(built.suites, _with_crossings(built.manifest["audit"], built))
    print(*small_slices(built), f"Built {plan.name} in {out}.", sep="\n")


@app.command()
def audit(folder: FolderArgument, as_json: options.Json = False) -> None:
    """Look for shortcuts and overlap in a release, and against this deployment's others. Exits with 1 if it fails."""
    from evaluator.releases import audit, validation
    from evaluator.releases.folder import Release

    validation.check_shape(built := Release.open(folder))
    found = _with_crossings(audit.audit(built), built)
    if as_json:
        suites = {
            s["name"]: {"ranked": s["ranked"], "texts": s["texts"], **found["suites"][s["name"]]} for s in built.suites
        }
        print_json({"passed": not found["failures"], "length_bins": audit.LENGTH_BINS, **found, "suites": suites})
    else:
        _print_audit(built.suites, found)
    raise typer.Exit(bool(found["failures"]))


@app.command()
def publish(
    folder: FolderArgument,
    reason: Annotated[str, typer.Option(help="Why to publish despite a failed audit. The board shows it.")] = "",
) -> None:
    """Make a release current, and queue the baselines and every live entry on it."""
    from evaluator.releases.folder import Release
    from leaderboard.hosting.startup import open_deployment

    built = Release.open(folder)
    open_deployment()
    from leaderboard.releases import publishing
    from leaderboard.submissions.models import WORKING

    release = publishing.publish(publishing.add_draft(built), reason)
    queued = release.runs.filter(state__in=WORKING).count()
    print(f"{release.name} is the current release. {queued} runs are queued on it.")


@app.command()
def generate(
    recipe: RecipeArgument,
    out: Annotated[Path, typer.Option(help="A folder for the texts.")],
    sources: SourcesOption = None,
) -> None:
    """Write a recipe's generated sources as labelled files, without building a release."""
    from evaluator.generation.export import export_generated

    with progress_bar(lines=True) as bar:
        plan, context = _open(recipe, sources, bar)
        counts = export_generated(plan, out, context)
    for name, count in counts.items():
        print(f"Wrote {count:,} texts to {out / name}.jsonl.")


def _open(recipe: Path, sources: Path | None, bar: Bar) -> tuple["Recipe", "Context"]:
    from evaluator.releases.recipe import read_recipe
    from leaderboard.hosting.startup import open_deployment

    if not recipe.is_file():
        recipe = fixtures.RECIPES.get(str(recipe).removesuffix(".toml"), recipe)
    bar.stage(f"Reading {recipe.name}")
    plan = read_recipe(recipe)
    open_deployment()
    from leaderboard.releases.recipes import context_for

    return plan, context_for(recipe, sources, bar.stage, bar.progress)


def _with_crossings(found: dict[str, Any], built: "Release") -> dict[str, Any]:
    """Auditing changes no deployment, so it does not migrate one."""
    from django.db import connection

    from leaderboard.hosting.startup import setup

    setup()
    from leaderboard.operations import probes
    from leaderboard.releases import history

    if not connection.introspection.table_names():
        return found
    probes.migrations()
    return found | {"failures": [*found["failures"], *history.crossings(built)]}


def _print_audit(suites: list[dict[str, Any]], found: dict[str, Any]) -> None:
    def auroc(figure: Any) -> str:
        return "{value:.3f} ({low:.3f}-{high:.3f})".format(**figure) if figure else "n/a"

    def row(suite: dict[str, Any]) -> list[str]:
        facts = found["suites"][suite["name"]]
        return [
            suite["name"] + ("" if suite["ranked"] else " (unranked)"),
            *("{human:,} + {machine:,}".format(**suite["texts"][split]) for split in ("train", "dev", "test")),
            " / ".join(f"{median:g}" for median in facts["median_words"].values()),
            *(auroc(facts[kind]) for kind in ("length", "formatting")),
            str(sum(facts["overlap"].values())),
        ]

    headings = ["Suite", "Train", "Dev", "Hidden", "Median words", "Length AUROC", "Formatting AUROC", "Overlap"]
    print_table(headings, map(row, suites))
    print("Counts and medians give human text first, then machine text.")
    print(*found["failures"], "The audit fails." if found["failures"] else "The audit passes.", sep="\n")
