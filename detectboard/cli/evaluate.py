"""`detectboard evaluate`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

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
    from detectboard.cli.naming import pin_detector
    from evaluator.integrity.outcomes import REASONS
    from evaluator.local.run import LocalRun
    from evaluator.local.targets import DataFile, ReleaseSplit
    from evaluator.scoring.check import INVERTED_ADVICE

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
    if outcome.check.inverted:
        note(
            f"Warning: the polarity looks inverted, so a submission would wait for your confirmation. {INVERTED_ADVICE}"
        )
    for test, found in outcome.integrity.items():
        if not found.passed:
            evidence = ", ".join(f"{name.replace('_', ' ')} {value:.3g}" for name, value in found.evidence.items())
            note(f"Warning: it fails the {test} test, so it would get no rank. {REASONS[test]} ({evidence})")
    if scores:
        _write_scores(scores, target.labels, score_scale.oriented(outcome.scores))
    (name, overall), *parts = target.measure(outcome.scores, score_scale).items()
    suites = {key: summary for key, summary in parts if "/" not in key}
    if as_json:
        facts: dict[str, Any] = {
            "detector": detector,
            "commit": spec.repo and spec.repo.commit,
            "texts": len(target.texts),
        }
        facts |= {"split": target.split_name, "scale": score_scale.scale, **outcome.provenance.to_json()}
        facts["truncated_share"] = outcome.truncated_share
        facts["integrity"] = {test: found.to_json() for test, found in outcome.integrity.items()}
        print_json(
            facts | {"metrics": overall, "suites": suites, "slices": {k: s for k, s in parts if k not in suites}}
        )
    else:
        print_summaries({name: overall, **suites})
        print(_describe(outcome, target.split_name))


def _check_writable(scores: Path, data: Path | None) -> None:
    """Before scoring, so that a slip here does not cost the run."""
    if scores.is_dir() or not os.access(scores if scores.exists() else scores.parent, os.W_OK):
        raise InputError(f"{scores} cannot be written.")
    if data and scores.exists() and scores.samefile(data):
        raise InputError(f"--scores would overwrite {data}.")


def _write_scores(path: Path, labels: "np.ndarray", scores: "np.ndarray") -> None:
    with path.open("w") as file:
        file.write("label,score\n")
        file.writelines(f"{label},{score!r}\n" for label, score in zip(labels.tolist(), scores.tolist(), strict=True))


def _describe(outcome: "LocalOutcome", split: str | None) -> str:
    provenance = outcome.provenance
    sentence = f"Scored{f' the {split} split' if split else ''} on {provenance.device}"
    if provenance.precision:
        sentence += f", in {provenance.precision}, with {outcome.truncated_share:.1%} of texts truncated"
    if not provenance.fits_in_fp32:
        sentence += ". The model does not fit in fp32, so it was not compared with that"
    return f"{sentence}."
