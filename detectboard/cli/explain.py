"""`detectboard explain`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from detectboard.cli import options
from detectboard.cli.output import print_json, print_table, printable, progress_bar
from evaluator.errors import InputError

if TYPE_CHECKING:
    from evaluator.scoring.explaining import Explanation


def explain(
    detector: options.Detector,
    text: Annotated[str | None, typer.Argument(help="The text, or - to read it from standard input.")] = None,
    data: Annotated[
        Path | None, typer.Option(help="A table with a text column, for its top words or features.")
    ] = None,
    release: Annotated[
        Path | None, typer.Option(help="A release to train a built-in on. With no text, its dev split is explained.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many of a corpus's texts to sample.")] = 100,
    top: Annotated[int, typer.Option(min=1, help="How many words or features to list.")] = 20,
    machine_class: options.MachineClasses = None,
    model: options.Models = None,
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """Show the evidence for a score, in one text or over a corpus. Positive points to machine, negative to human."""
    from detectboard.cli.naming import pin_detector
    from evaluator.data.tables import read_table
    from evaluator.local.run import LocalRun
    from evaluator.release.folder import Release
    from evaluator.scoring import explaining
    from evaluator.scoring.scorer import shuffled

    opened = Release.open(release) if release else None
    if text is not None and not data:
        texts = [_read(text)]
    elif text is None and data:
        texts = shuffled(read_table(data, ["text"]).texts())[:limit]
    elif text is None and opened:
        texts = shuffled(opened.examples("dev")[0])[:limit]
    else:
        raise InputError("Give either a text or --data FILE.")
    spec, found = pin_detector(detector, machine_class or [], model or [], settings or []), []
    with (
        progress_bar() as bar,
        LocalRun(spec, False, False, bar.stage, bar.progress, bar.log).started(opened) as scorer,
    ):
        bar.stage("Explaining")
        scorer.load_widest()
        for each in texts:
            found.append(explaining.explain(scorer, each))
            bar.progress(len(found) / len(texts))
    if text is not None:
        result = found[0].to_json()
    else:
        words = explaining.top_words(zip(texts, found, strict=True), top)
        result = {"method": spec.explanation, "texts": len(texts), "words": words}
        result["features"] = explaining.top_features(found, top)
    if as_json:
        print_json(result)
        return
    print(explaining.MEANINGS[spec.explanation])
    if text is None:
        _print_corpus(result)
    else:
        _print_one(texts[0], found[0], top)


def _read(text: str) -> str:
    from evaluator.data.tables import MAX_TEXT_CHARACTERS, as_text

    try:
        return as_text(sys.stdin.read(MAX_TEXT_CHARACTERS + 1) if text == "-" else text)
    except UnicodeDecodeError:
        raise InputError("The text must be UTF-8.") from None
    except ValueError as error:
        raise InputError(f"The text must be {error}.") from None


def _print_one(text: str, found: "Explanation", top: int) -> None:
    from rich.console import Console
    from rich.text import Text

    chance = "" if found.probability is None else f", a probability of {found.probability:.3f}"
    print(f"Score {found.score:.4f}{chance}. Higher means machine.\n")
    if found.features:
        rows = (
            [f.name, "none" if f.value is None else f"{f.value:.4g}", f"{f.contribution:+.3f}", _side(f.contribution)]
            for f in found.features[:top]
        )
        print_table(["Feature", "Value", "SHAP", "Towards"], rows)
        return
    if sys.stdout.isatty():
        marked = Text(printable(text[: max((token.end for token in found.tokens), default=0)]))
        for token in (token for token in found.tokens if abs(token.attribution) >= 0.15):
            colour = "dark_orange" if token.attribution > 0 else "dodger_blue1"
            marked.stylize(colour + (" reverse" if abs(token.attribution) >= 0.5 else ""), token.start, token.end)
        Console().print(marked, "\n")
    strongest = sorted(found.tokens, key=lambda token: -abs(token.attribution))[:top]
    surprise = found.method == "surprise"
    print_table(
        ["Text", "At", "Attribution", "Towards", *["Surprise"] * surprise],
        (
            [f"{t.text.strip()!r:.60}", t.start, f"{t.attribution:+.3f}", _side(t.attribution)]
            + ([] if t.surprise is None else [f"{t.surprise:.2f}"])
            for t in strongest
        ),
    )


def _print_corpus(result: dict[str, Any]) -> None:
    print(f"Over {result['texts']:,} texts.\n")
    if result["features"]:
        rows = ([r["feature"], f"{r['importance']:.3f}", r["higher_means"] or ""] for r in result["features"])
        print_table(["Feature", "Mean |SHAP|", "Higher means"], rows)
    for side, words in result["words"].items():
        if words:
            rows = ([printable(r["word"]), r["count"], f"{r['total']:+.2f}", f"{r['mean']:+.3f}"] for r in words)
            print_table([f"Towards {side}", "Count", "Total", "Mean"], rows)
            print()


def _side(contribution: float) -> str:
    return "machine" if contribution > 0 else "human" if contribution < 0 else ""
