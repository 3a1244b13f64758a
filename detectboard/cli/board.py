"""`detectboard board`."""

from typing import Annotated, Any, Literal

import typer

from detectboard.cli import options
from detectboard.cli.output import print_json, print_table, printable
from detectboard.cli.server import LOCAL, Server, ServerOption
from evaluator.metrics.names import METRICS


def board(
    release: Annotated[str | None, typer.Option(help="By default, the current one.")] = None,
    suite: str | None = None,
    part: Annotated[str | None, typer.Option("--slice", help="Within the suite, such as domain/medicine.")] = None,
    sort: Annotated[str | None, typer.Option(help=", ".join(metric.key for metric in METRICS))] = None,
    search: str | None = None,
    family: str | None = None,
    size: Annotated[str | None, typer.Option(help="tiny, small, medium, large or unknown")] = None,
    licence: str | None = None,
    training: Annotated[
        Literal["unseen", "seen", "unknown"] | None, typer.Option(help="Whether it trained on these sources.")
    ] = None,
    view: Annotated[Literal["ranking", "accusations", "plots"], typer.Option()] = "ranking",
    threshold: Annotated[Literal["dev", "half"], typer.Option(help="For false accusations.")] = "dev",
    form: Annotated[Literal["csv", "json", "markdown", "latex"] | None, typer.Option("--format")] = None,
    server: ServerOption = LOCAL,
    as_json: options.Json = False,
) -> None:
    """Show a server's board, or export it."""
    given = {"release": release, "suite": suite, "slice": part, "sort": sort, "q": search, "family": family}
    given |= {"size": size, "licence": licence, "training": training, "view": view, "threshold": threshold}
    query, site = {name: value for name, value in given.items() if value}, Server(server)
    if not as_json and (form or view != "ranking"):
        print(site.text("leaderboard/export", params=query | {"format": form or "markdown"}), end="")
        return
    found = site.json("leaderboard", params=query)
    if as_json:
        print_json(found)
        return
    rows = (
        [entry["rank"] or "", "{}-{}".format(*entry["rank_range"]) if entry["rank_range"] else ""]
        + [_marked(entry), entry["team"] or entry["owner"] or "baseline"]
        + [f"{figure['value']:.4f}" if (figure := entry["metrics"][metric.key]) else "n/a" for metric in METRICS]
        for entry in found["entries"]
    )
    print_table(
        ["Rank", "Range", "Detector", "By", *(m.label + (" ↑" if m.higher_is_better else " ↓") for m in METRICS)], rows
    )
    for entry in found["unranked"]:
        print(printable(f"Not ranked: {entry['name']}. {' '.join(entry['refusals'])}"))


def _marked(entry: dict[str, Any]) -> str:
    marks = {"flagged": entry["flag"], "overruled": entry["overruled"], "withdrawn": entry["removed"] == "withdrawn"}
    return entry["name"] + "".join(f" ({mark})" for mark, applies in marks.items() if applies)
