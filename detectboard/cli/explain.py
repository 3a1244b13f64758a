"""`detectboard explain`: show the evidence for a detector's scores."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from detectboard.cli import options
from detectboard.cli.output import print_json, print_table, printable, progress_bar
from detectors.features.titles import TITLES
from evaluator.errors import InputError

if TYPE_CHECKING:
    from evaluator.scoring.explaining import Explanation, TopFeature, TopWord

# In a terminal, a token is coloured if its attribution reaches the first of these, and reversed at the second.
NOTABLE, STRONG = 0.15, 0.5


def explain(
    detector: options.Detector,
    text: Annotated[str | None, typer.Argument(help="The text, or - to read it from standard input.")] = None,
    data: options.Data = None,
    field: options.Fields = None,
    human: options.Human = None,
    label: options.Label = None,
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
    from detectboard.cli.reports import layout_of
    from detectboard.naming import pin_detector
    from evaluator.data.collecting import read_dataset
    from evaluator.data.reading import Location
    from evaluator.local.run import LocalRun
    from evaluator.release.folder import Release
    from evaluator.scoring import explaining
    from evaluator.scoring.scorer import shuffled

    opened = Release.open(release) if release else None
    if text is not None and not data:
        texts = [_read(text)]
    elif text is None and data:
        dataset = read_dataset(list(map(Location, data)), layout_of(field, human, label), "text", with_labels=False)
        texts = shuffled(dataset.texts)[:limit]
    elif text is None and opened:
        texts = shuffled(opened.examples("dev")[0])[:limit]
    else:
        raise InputError("Give either a text or --data FILE.")
    spec = pin_detector(detector, machine_class or [], model or [], settings or [])
    explanations = []
    with progress_bar() as bar:
        run = bar.following(LocalRun(spec, may_reduce=False))
        with run.started(opened) as scorer:
            bar.stage("Explaining")
            scorer.load_widest()
            for each in texts:
                explanations.append(explaining.explain(scorer, each))
                bar.progress(len(explanations) / len(texts))
    if not as_json:
        print(explaining.MEANINGS[spec.explanation])
    if text is None:
        words = explaining.top_words(zip(texts, explanations, strict=True), top)
        features = explaining.top_features(explanations, top)
        if as_json:
            print_json({"method": spec.explanation, "texts": len(texts), "words": words, "features": features})
        else:
            _print_corpus(len(texts), words, features)
    elif as_json:
        print_json(explanations[0].to_json())
    else:
        _print_one(texts[0], explanations[0], top)


def _read(text: str) -> str:
    """Return the text given or, for "-", that of standard input, once it is seen to be valid."""
    from evaluator.data.table import MAX_TEXT_CHARACTERS, as_text

    try:
        return as_text(sys.stdin.read(MAX_TEXT_CHARACTERS + 1) if text == "-" else text)
    except UnicodeDecodeError:
        raise InputError("The text must be UTF-8.") from None
    except ValueError as error:
        raise InputError(f"The text must be {error}.") from None


def _print_one(text: str, explanation: Explanation, top: int) -> None:
    """Print one text's score, and its strongest features or tokens."""
    chance = "" if explanation.probability is None else f", a probability of {explanation.probability:.3f}"
    print(f"Score {explanation.score:.4f}{chance}. Higher means machine.\n")
    if explanation.features:
        _print_features(explanation, top)
        return
    if sys.stdout.isatty():
        _print_highlighted(text, explanation)
    _print_tokens(explanation, top)


def _print_features(explanation: Explanation, top: int) -> None:
    rows = []
    for feature in explanation.features[:top]:
        value = "none" if feature.value is None else f"{feature.value:.4g}"
        rows.append([feature.title, value, f"{feature.contribution:+.3f}", _side(feature.contribution)])
    print_table(["Feature", "Value", "SHAP", "Towards"], rows)


def _print_highlighted(text: str, explanation: Explanation) -> None:
    """Print as much of the text as the detector read, with each token coloured by the class that it points to."""
    from rich.console import Console
    from rich.text import Text

    end = max((token.end for token in explanation.tokens), default=0)
    marked = Text(printable(text[:end]))
    for token in explanation.tokens:
        if abs(token.attribution) >= NOTABLE:
            style = "dark_orange" if token.attribution > 0 else "dodger_blue1"
            if abs(token.attribution) >= STRONG:
                style += " reverse"
            marked.stylize(style, token.start, token.end)
    Console().print(marked, "\n")


def _print_tokens(explanation: Explanation, top: int) -> None:
    headings = ["Text", "At", "Attribution", "Towards"]
    if explanation.method == "surprise":
        headings.append("Surprise")
    rows = []
    for token in sorted(explanation.tokens, key=lambda token: -abs(token.attribution))[:top]:
        row = [f"{token.text.strip()!r:.60}", token.start, f"{token.attribution:+.3f}", _side(token.attribution)]
        if token.surprise is not None:
            row.append(f"{token.surprise:.2f}")
        rows.append(row)
    print_table(headings, rows)


def _print_corpus(count: int, words: dict[str, list[TopWord]], features: list[TopFeature]) -> None:
    """Print the features that matter most over a corpus, and the words that point furthest to each class."""
    print(f"Over {count:,} texts.\n")
    if features:
        rows = ([TITLES[row["feature"]], f"{row['importance']:.3f}", row["higher_means"] or ""] for row in features)
        print_table(["Feature", "Mean |SHAP|", "Higher means"], rows)
    for side, top_words in words.items():
        if top_words:
            cells = ([row["word"], row["count"], f"{row['total']:+.2f}", f"{row['mean']:+.3f}"] for row in top_words)
            print_table([f"Towards {side}", "Count", "Total", "Mean"], cells)
            print()


def _side(contribution: float) -> str:
    """Name the class that a contribution points to, if either."""
    if contribution > 0:
        return "machine"
    return "human" if contribution < 0 else ""
