"""`detectboard texts`: download the texts that a shared task hands out."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from detectboard.cli.server import LOCAL, Server, ServerOption, TokenOption
from evaluator.destination import check_destination
from evaluator.errors import InputError


def texts(
    release: Annotated[str, typer.Argument(help="The name of a shared task that takes prediction files.")],
    out: Annotated[Path, typer.Option(help="A new folder for them.")],
    accept_rules: Annotated[bool, typer.Option("--accept-rules", help="Accept the rules on the task's page.")] = False,
    server: ServerOption = LOCAL,
    token: TokenOption = None,
) -> None:
    """Download a shared task's unlabelled texts, to score them and submit a prediction file."""
    site = Server(server, token, needs_token=True)
    check_destination(out)
    address = f"releases/{quote(release, safe='')}"
    splits = [split for split in ("test", "dev") if split in site.json(address).get("handouts", [])]
    if not splits:
        raise InputError(f"{release} has not handed out its texts.")
    for split in splits:
        lines = site.text(f"{address}/texts/{split}", "POST", data={"accept_rules": accept_rules})
        out.mkdir(exist_ok=True)
        (path := out / f"{split}.jsonl").write_text(lines, encoding="utf-8")
        print(f"Wrote {len(lines.splitlines()):,} texts to {path}.")
