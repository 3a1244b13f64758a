"""`detectboard evaluate`: check and score a detector on this machine."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from detectboard.cli import options
from detectboard.cli.output import note, print_json, print_summaries, progress_bar
from evaluator.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from evaluator.local.run import LocalOutcome


def evaluate(
    detector: options.Detector,
    data: options.Data = None,
    release: Annotated[
        Path | None, typer.Option(help="A release: its test split, or dev if that is not there.")
    ] = None,
    scores: Annotated[Path | None, typer.Option(help="Write label,score rows here, higher meaning machine.")] = None,
    precision: Annotated[Literal["auto", "fp32"], typer.Option(help="auto uses 16 bits where harmless.")] = "auto",
    sandbox: Annotated[bool, typer.Option("--sandbox", help="Run it in the sandbox, as a worker would.")] = False,
    machine_class: options.MachineClasses = None,
    model: options.Models = None,
    settings: options.Settings = None,
    requirement: options.Requirements = None,
    scale: options.ScaleOption = None,
    lower_is_machine: options.LowerIsMachine = False,
    as_json: options.Json = False,
) -> None:
    """Check and score a detector on this machine, with the code that workers use."""
    from detectboard.naming import pin_detector
    from evaluator.local.run import LocalRun
    from evaluator.local.targets import DataFile, ReleaseSplit

    if data and not release:
        target: DataFile | ReleaseSplit = DataFile(data)
    elif release and not data:
        target = ReleaseSplit(release)
    else:
        raise InputError("Give either --data FILE or --release DIR.")
    if scores:
        _check_writable(scores, data)
    spec = pin_detector(
        detector,
        machine_class or [],
        model or [],
        settings or [],
        requirements=requirement or [],
        scale=scale,
        higher_is_machine=False if lower_is_machine else None,
    )
    with progress_bar() as bar:
        run = LocalRun(
            spec,
            sandbox=sandbox,
            may_reduce=precision == "auto",
            on_stage=bar.stage,
            on_progress=bar.progress,
            on_log=bar.log,
        )
        outcome = run.score(target.texts, target.labels, target.release)
    score_scale = outcome.check.score_scale
    _warn_of_problems(outcome)
    if scores:
        _write_scores(scores, target.labels, score_scale.oriented(outcome.scores))
    (name, overall), *breakdown = target.measure(outcome.scores, score_scale).items()
    suites = {key: summary for key, summary in breakdown if "/" not in key}
    if not as_json:
        print_summaries({name: overall, **suites})
        print(_describe(outcome, target.split_name))
        return
    print_json(
        {
            "detector": detector,
            "commit": spec.repo and spec.repo.commit,
            "texts": len(target.texts),
            "split": target.split_name,
            "scale": score_scale.scale,
            **outcome.provenance.to_json(),
            "truncated_share": outcome.truncated_share,
            "integrity": {test: result.to_json() for test, result in outcome.integrity.items()},
            "metrics": overall,
            "suites": suites,
            "slices": {key: summary for key, summary in breakdown if key not in suites},
        }
    )


def _warn_of_problems(outcome: "LocalOutcome") -> None:
    """Warn of whatever would hold up a submission of this detector, or leave it without a rank."""
    from evaluator.integrity.outcomes import REASONS
    from evaluator.scoring.check import INVERTED_ADVICE

    if outcome.check.inverted:
        note(
            f"Warning: the polarity looks inverted, so a submission would wait for your confirmation. {INVERTED_ADVICE}"
        )
    for test, result in outcome.integrity.items():
        if not result.passed:
            evidence = ", ".join(f"{name.replace('_', ' ')} {value:.3g}" for name, value in result.evidence.items())
            note(f"Warning: it fails the {test} test, so it would get no rank. {REASONS[test]} ({evidence})")


def _check_writable(scores: Path, data: Path | None) -> None:
    """Refuse a path that the scores could not go to. It is checked first, so that a slip does not cost the run."""
    if scores.is_dir() or not os.access(scores if scores.exists() else scores.parent, os.W_OK):
        raise InputError(f"{scores} cannot be written.")
    if data and scores.exists() and scores.samefile(data):
        raise InputError(f"--scores would overwrite {data}.")


def _write_scores(path: Path, labels: "np.ndarray", scores: "np.ndarray") -> None:
    with path.open("w") as file:
        file.write("label,score\n")
        file.writelines(f"{label},{score!r}\n" for label, score in zip(labels.tolist(), scores.tolist(), strict=True))


def _describe(outcome: "LocalOutcome", split: str | None) -> str:
    """Say in a sentence where and how the texts were scored."""
    provenance = outcome.provenance
    scored = f"Scored the {split} split" if split else "Scored"
    sentence = f"{scored} on {provenance.device}"
    if provenance.precision:
        sentence += f", in {provenance.precision}, with {outcome.truncated_share:.1%} of texts truncated"
    if not provenance.fits_in_fp32:
        sentence += ". The model does not fit in fp32, so it was not compared with that"
    return f"{sentence}."
