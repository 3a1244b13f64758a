"""`detectboard board`: show or export a server's board."""

from typing import Annotated, Literal

import typer

from detectboard.cli import answers, options
from detectboard.cli.output import metric_headings, print_json, print_table, printable
from detectboard.cli.server import LOCAL, Server, ServerOption
from evaluator.metrics.names import METRICS


def board(
    release: Annotated[str | None, typer.Option(help="By default, the current one.")] = None,
    suite: str | None = None,
    slice_: Annotated[str | None, typer.Option("--slice", help="Within the suite, such as domain/medicine.")] = None,
    language: Annotated[str | None, typer.Option(help="The slice that is in this language, such as de.")] = None,
    sort: Annotated[str | None, typer.Option(help=", ".join(metric.key for metric in METRICS))] = None,
    search: str | None = None,
    family: str | None = None,
    size: Annotated[str | None, typer.Option(help="tiny, small, medium, large or unknown")] = None,
    licence: str | None = None,
    made_for: Annotated[str | None, typer.Option(help="Only the entries that declare this language.")] = None,
    training: Annotated[
        Literal["unseen", "seen", "unknown"] | None, typer.Option(help="Whether it trained on these sources.")
    ] = None,
    view: Annotated[
        Literal["ranking", "accusations", "plots"] | None,
        typer.Option(help="By default the ranking or, on a release of human text alone, the accusations."),
    ] = None,
    threshold: Annotated[
        Literal["dev", "half"] | None,
        typer.Option(help="For false accusations. By default dev, if the release has one."),
    ] = None,
    format_name: Annotated[Literal["csv", "json", "markdown", "latex"] | None, typer.Option("--format")] = None,
    server: ServerOption = LOCAL,
    as_json: options.Json = False,
) -> None:
    """Show a server's board, or export it."""
    given = {
        "release": release,
        "suite": suite,
        "slice": slice_,
        "language": language,
        "sort": sort,
        "q": search,
        "family": family,
        "size": size,
        "licence": licence,
        "made_for": made_for,
        "training": training,
        "view": view,
        "threshold": threshold,
    }
    query = {name: value for name, value in given.items() if value}
    site = Server(server)
    if not as_json and (format_name or view not in (None, "ranking")):
        print(site.text("leaderboard/export", params=query | {"format": format_name or "markdown"}), end="")
        return
    answer = site.json("leaderboard", params=query)
    if as_json:
        print_json(answer)
        return
    release_facts = answer["release"] or {}
    if any(entry["details"] for entry in answer["entries"]):  # the server chose the accusations
        print(site.text("leaderboard/export", params=query | {"format": "markdown"}), end="")
    else:
        print_table(["Rank", "Range", "Detector", "By", *metric_headings()], map(_row, answer["entries"]))
        if warning := release_facts.get("audit", {}).get("warning"):  # an older server tells of no audit
            print(printable(warning))
    for entry in answer["unranked"]:
        print(printable(f"Not ranked: {entry['name']}. {' '.join(entry['refusals'])}"))
    for missing in release_facts.get("missing_figures", []):
        print(printable(missing))


def _row(entry: answers.Entry) -> list[object]:
    """Return the cells of an entry's row."""
    rank_range = "{}-{}".format(*entry["rank_range"]) if entry["rank_range"] else ""
    by = entry["team"] or entry["owner"] or "baseline"
    figures = [entry["metrics"][metric.key] for metric in METRICS]
    values = [f"{figure['value']:.4f}" if figure else "n/a" for figure in figures]
    return [entry["rank"] or "", rank_range, _marked_name(entry), by, *values]


def _marked_name(entry: answers.Entry) -> str:
    """Return an entry's name, followed by anything that its page would warn of."""
    marks = {"flagged": entry["flag"], "overruled": entry["overruled"], "withdrawn": entry["removed"] == "withdrawn"}
    return entry.get("label", entry["name"]) + "".join(f" ({mark})" for mark, applies in marks.items() if applies)
