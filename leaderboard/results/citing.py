"""What lets others cite an entry, show its rank and reproduce its public figures."""

import shlex
from pathlib import Path

from evaluator.hub.repos import Repo
from leaderboard.latex import bibtex_entry, latex_text
from leaderboard.submissions.models import Run


def bibtex(run: Run, address: str) -> str:
    submission = run.submission
    author = (
        submission.team.name if submission.team else submission.owner.username if submission.owner else "Detectboard"
    )
    return bibtex_entry(
        f"detectboard-entry-{run.pk}",
        title="{" + latex_text(f"{submission.name} on Detectboard release {run.release.name}") + "}",
        author="{" + latex_text(author) + "}",
        year=(run.finished_at or run.created_at).year,
        url=address,
    )


def command(run: Run) -> str:
    """`evaluate`, on the folder that the release's public download unpacks to."""
    spec, upload = run.submission.spec, Path(run.submission.upload.name or "").name
    source, options = _reference(spec.repo) if spec.repo else upload, []
    if spec.kind == "builtin":
        source = f"builtin:{spec.builtin}"
        options += [("--set", "url=URL"), ("--set", f"model={spec.options['model']}")] if spec.is_endpoint else []
    elif spec.kind == "code":
        source += ":" + (spec.entry.partition(":")[2] if upload.endswith(".py") else spec.entry)
        options += [("--model", _reference(model)) for model in spec.models if isinstance(model, Repo)]
        options += [("--requirement", wheel) for wheel in run.provenance.wheels]
        options += [("--scale", spec.scale)] if spec.scale else []
    elif spec.machine_classes is not None:
        options += [("--machine-class", str(index)) for index in spec.machine_classes] or [("--machine-class", "none")]
    options += [("--precision", "fp32")] * (spec.tuned and run.provenance.precision == "fp32")
    flags = ["--lower-is-machine"] * (spec.higher_is_machine is False) + ["--sandbox"] * (spec.kind == "code")
    source = f"./{source}" if source.startswith("-") else source
    words = [word for option in options for word in option]
    return shlex.join(["detectboard", "evaluate", source, "--release", run.release.name, *words, *flags])


def _reference(repo: Repo) -> str:
    return f"{repo.id}@{repo.commit}"
