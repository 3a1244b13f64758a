"""`detectboard release`."""

from pathlib import Path
from typing import Annotated

import typer

from leaderboard.cli.output import print_table, progress_bar

app = typer.Typer(help="Build and publish releases.", no_args_is_help=True)


@app.command()
def build(
    recipe: Annotated[Path, typer.Argument(help="A TOML recipe, or the name of one that ships, such as hc3.")],
    out: Annotated[Path, typer.Option(help="A new folder for the release.")],
    sources: Annotated[Path | None, typer.Option(help="Where its files are. By default, beside the recipe.")] = None,
) -> None:
    """Build a release, split with this deployment's key."""
    import fixtures
    from evaluator.releases.build import build_release
    from evaluator.releases.folder import SPLITS
    from evaluator.releases.recipe import read_recipe
    from leaderboard.home import split_key
    from leaderboard.hosting.startup import open_deployment

    if (
        not recipe.is_file()
        and (shipped := fixtures.FOLDER / "releases" / f"{recipe.stem}.toml").exists()
        and len(recipe.parts) == 1
    ):
        recipe = shipped
    plan = read_recipe(recipe)
    open_deployment()
    from leaderboard.releases.publishing import ever_public

    with progress_bar() as bar:
        built = build_release(
            plan, sources or recipe.parent, out, split_key(), ever_public=ever_public(), on_stage=bar.stage
        )
    print_table(
        ["Suite", *(f"{split} (human + machine)" for split in SPLITS)],
        (
            [s["name"], *("{human:,} + {machine:,}".format(**s["texts"][split]) for split in SPLITS)]
            for s in built.suites
        ),
    )
    for kind in ("source", "suite"):
        for part in built.manifest[f"{kind}s"]:
            if dropped := ", ".join(f"{count:,} {reason}" for reason, count in part["dropped"].items()):
                print(f"Dropped from {kind} {part['name']}: {dropped}.")
    print(f"Built {plan.name} in {out}.")


@app.command()
def publish(folder: Annotated[Path, typer.Argument(help="A folder that `release build` wrote.")]) -> None:
    """Make a release current, and queue the baselines and the board's entries on it."""
    from evaluator.releases.folder import Release
    from leaderboard.hosting.startup import open_deployment

    built = Release.open(folder)
    open_deployment()
    from leaderboard.releases import publishing
    from leaderboard.submissions.models import WORKING

    release = publishing.publish(built)
    queued = release.runs.filter(state__in=WORKING).count()
    print(f"{release.name} is the current release. {queued} runs are queued on it.")
