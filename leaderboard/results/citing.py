"""What lets others cite an entry and reproduce its public figures."""

import shlex
from pathlib import Path

from evaluator.hub.repos import Repo
from evaluator.reporting.escaping import latex_text
from leaderboard.latex import bibtex_entry
from leaderboard.submissions.models import Run


def bibtex(run: Run, address: str) -> str:
    """Return the BibTeX entry that cites a run's page."""
    submission = run.submission
    if submission.team:
        author = submission.team.name
    elif submission.owner:
        author = submission.owner.username
    else:
        author = "Detectboard"
    return bibtex_entry(
        f"detectboard-entry-{run.pk}",
        title="{" + latex_text(f"{submission.name} on Detectboard release {run.release.name}") + "}",
        author="{" + latex_text(author) + "}",
        year=(run.finished_at or run.created_at).year,
        url=address,
    )


def command(run: Run) -> str:
    """Return the `evaluate` command that scores an entry on the unpacked public download of its release.

    It is empty for a prediction file, which cannot be run.
    """
    if run.submission.is_predictions:
        return ""
    words = ["detectboard", "evaluate", _detector_argument(run), "--release", run.release.name, *_options(run)]
    return shlex.join(words)


def _detector_argument(run: Run) -> str:
    """Return the name by which the command line knows a run's detector."""
    spec = run.submission.spec
    if spec.kind == "builtin":
        return f"builtin:{spec.builtin}"
    upload = Path(run.submission.upload.name or "").name
    argument = _reference(spec.repo) if spec.repo else upload
    if spec.kind == "code":
        entry = spec.entry.partition(":")[2] if upload.endswith(".py") else spec.entry  # a lone file is the module
        argument += f":{entry}"
    return f"./{argument}" if argument.startswith("-") else argument


def _options(run: Run) -> list[str]:
    """Return the options that make `evaluate` run a detector as the worker did."""
    spec = run.submission.spec
    options = []
    if spec.kind == "builtin":
        if spec.is_endpoint:
            options += ["--set", "url=URL", "--set", f"model={spec.options['model']}"]
    elif spec.kind == "code":
        for model in spec.models:
            if isinstance(model, Repo):
                options += ["--model", _reference(model)]
        for wheel in run.provenance.wheels:
            options += ["--requirement", wheel]
        if spec.scale:
            options += ["--scale", spec.scale]
    elif spec.machine_classes is not None:
        for machine_class in list(map(str, spec.machine_classes)) or ["none"]:
            options += ["--machine-class", machine_class]
    if spec.runs_pretrained and run.provenance.precision == "fp32":
        options += ["--precision", "fp32"]
    if spec.higher_is_machine is False:
        options.append("--lower-is-machine")
    if spec.kind == "code":
        options.append("--sandbox")
    return options


def _reference(repo: Repo) -> str:
    return f"{repo.id}@{repo.commit}"
