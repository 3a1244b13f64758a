"""Putting the built-ins in the queue. Those that learn are trained on the release's public splits first."""

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from django.db import transaction

from detectors.registry import BUILTINS
from evaluator.errors import Failure, InputError
from evaluator.packages.builtins import pin_builtin
from evaluator.release.roles import training_suites
from evaluator.scoring.training import NOTHING_TO_TRAIN_ON
from leaderboard.accounts.models import User
from leaderboard.releases.models import Disclosure, Release
from leaderboard.submissions.models import UNFINISHED, Run, Runs, State, Submission
from leaderboard.workflows.runs import lifecycle

FIRST = [name for name, builtin in BUILTINS.items() if builtin.first]
LOCAL = {name: builtin for name, builtin in BUILTINS.items() if not builtin.is_endpoint}
ENDPOINTS = {name: builtin for name, builtin in BUILTINS.items() if builtin.is_endpoint}


class BaselineSet(NamedTuple):
    """Baselines that are entered together. The sets share out all that run on a CPU."""

    title: str
    description: str
    families: tuple[str, ...]

    @property
    def members(self) -> list[str]:
        return [name for name, builtin in LOCAL.items() if builtin.family in self.families and not builtin.large]


SETS = {
    "quick": BaselineSet("Quick", "Word counts, simple features and embeddings", ("Trivial", "Classical", "Embedding")),
    "language-models": BaselineSet(
        "Language models",
        "Perplexity and its relatives, stylometry and small judges",
        ("Likelihood", "Stylometric", "LLM judge"),
    ),
    "networks": BaselineSet("Neural", "Fine-tuned encoders, the Sentinels and the CNN", ("Encoder", "Sentinel", "CNN")),
}


def enter_first(release: Release) -> None:
    """Queue those that every release has, unless a run of theirs stands. On a draft this is a trial."""
    for name in FIRST:
        if not can_run(name, release):
            continue
        if not release.runs.settled().filter(submission=(submission := _submission(name))).exists():
            lifecycle.queue(submission, release, repeat=release.is_draft)


def enter_chosen(release: Release, names: Iterable[str]) -> tuple[int, list[str]]:
    """Queue each that is neither ranked nor on its way, behind submitters' runs.

    Returns how many were queued, and why any could not be.
    """
    live = release.runs.exclude(state__in=[State.FAILED, State.CANCELLED])
    queued, problems, hub_is_down = 0, [], False
    for name in (name for name in LOCAL if name in set(names)):
        if not can_run(name, release):
            problems.append(f"{LOCAL[name].title}: {NOTHING_TO_TRAIN_ON}")
            continue
        if hub_is_down and any("@" not in model for model in LOCAL[name].models):
            problems.append(f"{LOCAL[name].title}: The Hugging Face Hub could not be reached.")
            continue
        try:
            submission = _submission(name)
        except (InputError, Failure) as error:
            hub_is_down |= isinstance(error, Failure)
            problems.append(f"{LOCAL[name].title}: {error}")
            continue
        if not live.filter(submission=submission).exists():
            lifecycle.queue(submission, release, repeat=True)
            queued += 1
    return queued, problems


def unfinished(release: Release) -> Runs:
    """Return the baselines' runs that can still be cancelled."""
    return release.runs.filter(submission__owner=None, state__in=UNFINISHED)


def enter_endpoint(release: Release, name: str, url: str, model: str, user: User) -> Run:
    """The record is made with the run, before any text is sent. The run is never repeated on another release."""
    if release.is_draft:
        raise InputError("A draft has no public card to record this on. Publish it first.")
    if not can_run(name, release):
        raise InputError(NOTHING_TO_TRAIN_ON)
    builtin, spec = ENDPOINTS[name], pin_builtin(name, options={"url": url, "model": model})
    with transaction.atomic():
        Disclosure.objects.create(release=release, host=urlsplit(url).hostname or "", model=model, user=user)
        submission = Submission(name=builtin.title.replace("Endpoint", model), description=builtin.description)
        submission.describe(spec)
        submission.save()
        return lifecycle.queue(submission, release, repeat=True)


def can_run(name: str, release: Release) -> bool:
    """Return whether a built-in needs no training, or the release has texts to train it on."""
    return not BUILTINS[name].must_train({}) or bool(training_suites(release.manifest))


def _submission(name: str) -> Submission:
    if known := Submission.objects.filter(builtin=name).first():
        return known
    new = Submission(builtin=name, name=BUILTINS[name].title, description=BUILTINS[name].description)
    new.describe(pin_builtin(name))
    Submission.objects.bulk_create([new], ignore_conflicts=True)  # another request may have got there first
    return Submission.objects.get(builtin=name)
