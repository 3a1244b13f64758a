"""`detectboard release`: build, audit and publish releases, and generate their texts."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from detectboard.cli import options
from detectboard.cli.output import ProgressBar, print_json, print_table, printable, progress_bar
from evaluator import fixtures
from evaluator.errors import InputError

if TYPE_CHECKING:
    from evaluator.building.context import BuildContext
    from evaluator.building.recipe import Recipe
    from evaluator.metrics.bootstrap import Interval
    from evaluator.release.folder import Release
    from evaluator.release.manifest import Audit, Funnel, SuiteCard

app = typer.Typer(help="Build, audit, grow and publish releases.", no_args_is_help=True)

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
) -> None:
    """Build and audit a release, split with this deployment's key. Exits with 1 if the audit fails."""
    from evaluator.building.build import build_release
    from evaluator.building.growth.detecting import as_additions
    from evaluator.building.growth.growing import grow_release

    with progress_bar(lines=True) as bar:
        plan, context = _open(recipe, sources, bar)
        current = None if afresh else _current_release()
        if current and (additions := as_additions(plan, current, context)):
            built = grow_release(current, additions, out, context)
        else:
            built = build_release(plan, out, context)
    raise typer.Exit(not _report(built))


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
    if not _report(built):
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
    audited = _with_crossings(audit.audit(built), built)
    if as_json:
        suites = {
            suite.name: {"ranked": suite.ranked, "texts": suite.texts, **audited.suites[suite.name].to_json()}
            for suite in built.suites
        }
        failures = audited.failures
        print_json({"passed": not failures, "length_bins": audit.LENGTH_BINS, "suites": suites, "failures": failures})
    else:
        _print_audit(built.suites, audited)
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
    print(f"{release.name} is the current release. {queued} runs are queued on it.")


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


def _open(recipe: Path, sources: Path | None, bar: ProgressBar) -> tuple["Recipe", "BuildContext"]:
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


def _current_release() -> "Release | None":
    """Open the current release of the deployment, which must be open."""
    from leaderboard.releases import files
    from leaderboard.releases.models import Release

    current = Release.current()
    return files.fetch(current) if current else None


def _report(built: "Release") -> bool:
    """Print what a build kept, lost and found. Returns whether its audit passes."""
    from evaluator.release import limits
    from evaluator.release.validation import small_slices

    name = built.manifest.name
    funnels = [(suite.name, funnel) for suite in built.suites for funnel in suite.funnels if funnel.release == name]
    if loss := limits.largest_loss(funnel for _, funnel in funnels):
        print(printable(loss))
    _print_funnels(funnels)
    assert built.manifest.audit
    audited = _with_crossings(built.manifest.audit, built)
    _print_audit(built.suites, audited)
    notes = [
        *map(limits.unreported_slices, built.suites),
        *small_slices(built),
        *limits.missing_figures(built.manifest),
    ]
    if raw := [suite.name for suite in built.suites if suite.raw]:
        notes.append(f"These suites hold texts as published, neither cleaned nor matched in length: {', '.join(raw)}.")
    if base := built.manifest.grown_from:
        added = sum(sum(funnel.kept.values()) for _, funnel in funnels)
        notes.append(f"It has every text of {base}, unchanged, and {added:,} more.")
    for line in filter(None, notes):
        print(printable(line))
    print(f"Built {name} in {built.folder}.")
    return not audited.failures


def _print_funnels(funnels: list[tuple[str, "Funnel"]]) -> None:
    """Print what became of each source's texts in each suite."""
    from evaluator.release.limits import describe_counts, describe_losses

    rows = []
    for suite, funnel in funnels:
        read, kept = describe_counts(funnel.read), describe_counts(funnel.kept)
        rows.append([suite, funnel.source, read, "\n".join(describe_losses(funnel)), kept])
    print_table(["Suite", "Source", "Read", "Lost", "Kept"], rows)
    print()


def _with_crossings(audited: "Audit", built: "Release") -> "Audit":
    """Add the texts that cross with this deployment's releases. Auditing changes nothing, so it does not migrate."""
    from django.db import connection

    from leaderboard.startup import setup

    setup()
    from leaderboard.operations import probes
    from leaderboard.releases import history

    if not connection.introspection.table_names():
        return audited
    probes.migrations()
    return audited.replace(failures=[*audited.failures, *history.crossings(built)])


def _print_audit(suites: list["SuiteCard"], audited: "Audit") -> None:
    """Print a row for each suite, language and attack, and then the audit's failures and its verdict."""

    def auroc(figure: "Interval | None") -> str:
        return "{value:.3f} ({low:.3f}-{high:.3f})".format(**figure) if figure else "n/a"

    def rows(suite: "SuiteCard") -> Iterator[list[str]]:
        suite_audit = audited.suites[suite.name]
        yield [
            suite.name + ("" if suite.ranked else " (unranked)"),
            *(f"{counts['human']:,} + {counts['machine']:,}" for counts in suite.texts.values()),
            " / ".join(f"{median:g}" for median in suite_audit.median_words.values()),
            auroc(suite_audit.length),
            auroc(suite_audit.formatting),
            str(sum(suite_audit.overlap.values())),
        ]
        for language, shortcuts in suite_audit.languages.items():
            yield [f"  in {language}", "", "", "", "", auroc(shortcuts.length), auroc(shortcuts.formatting), ""]

    headings = ["Suite", "Train", "Dev", "Hidden", "Median words", "Length AUROC", "Formatting AUROC", "Overlap"]
    print_table(headings, [row for suite in suites for row in rows(suite)])
    print("Counts and medians give human text first, then machine text.")
    proofs = [
        [f"{name}/{attack}", f"{proof.texts:,}", proof.evidence]
        for name, suite_audit in audited.suites.items()
        for attack, proof in suite_audit.attacks.items()
    ]
    if proofs:
        print_table(["Attack", "Texts", "Evidence"], proofs)
    print(*audited.failures, "The audit fails." if audited.failures else "The audit passes.", sep="\n")
