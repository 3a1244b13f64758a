"""`detectboard metrics`: measure scores that were made elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from detectboard.cli import options
from detectboard.cli.output import note, print_json, print_summaries
from detectors.protocol import Scale


def metrics(
    file: Annotated[Path, typer.Argument(help="A table with label and score columns, and optionally group.")],
    scale: Annotated[
        Scale | None, typer.Option(help="What the scores are. By default, probabilities if all lie in [0, 1].")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Compute the five metrics, with intervals, for scores that you have. Higher scores mean machine."""
    from evaluator.data.layout import Layout
    from evaluator.data.tables import read_table
    from evaluator.errors import InputError
    from evaluator.metrics.bootstrap import measure
    from evaluator.metrics.scale import ScoreScale

    table = read_table(file, ["label", "score"])
    labels, scores = Layout().labels(table), table.scores("score")[0]
    in_range = scores.min() >= 0 and scores.max() <= 1
    if scale == "probability" and not in_range:
        raise InputError(f"{file} has scores outside [0, 1], so they are not probabilities.")
    if scale is None and not in_range:
        note("Brier needs probabilities, and some scores lie outside [0, 1]. If they are logits, pass --scale logit.")
    if labels.min() == labels.max():
        note(f"{file} has texts of one class only, so the metrics that compare the classes are undefined.")
    score_scale = ScoreScale(scale or ("probability" if in_range else "raw"))
    summary = measure(
        labels,
        scores,
        score_scale.probabilities(scores),
        [name or f"\n{row}" for row, name in enumerate(table.names("group"))] if "group" in table.columns else None,
    ).summary()
    if as_json:
        print_json({"texts": len(labels), "metrics": summary})
    else:
        print_summaries({f"{len(labels):,} texts": summary})
