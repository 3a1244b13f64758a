"""How long a baseline will take on a release: by its last run here, or else by the rates in docs/performance.md."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from django.db.models import Sum

from detectors.builtin import CLASSIFIER_ENTRY, Builtin
from detectors.registry import BUILTINS
from evaluator.release.roles import training_suites
from leaderboard.jobs.models import Job, Stage
from leaderboard.releases.models import Release
from leaderboard.submissions.models import Run, State

# Texts a second on two cores with bf16, by name or else by family. One that was not measured is rated by its size.
RATES = {
    "Trivial": 10_000,
    "Classical": 10_000,
    "CNN": 1000,
    "Embedding": 135,
    "embedding-lr-multilingual": 68,
    "distilbert": 48,
    "deberta-sentinel": 48,
    "Encoder": 24,
    "Sentinel": 24,
    "Stylometric": 17,
    "Likelihood": 16,
    "binoculars": 6.3,
    "ensemble": 6.3,
    "fast-detectgpt-multilingual": 4,
    "LLM judge": 3.5,
    "judge-few-shot": 1.6,
}
# Loading, the public check and ranking.
FIXED_SECONDS = 15
# How many times as long it takes to train a whole network on a text as to score it, and to do so in fp32.
TRAINING_COST, FP32_COST = 6, 4.5


class Estimate(NamedTuple):
    """One worker's time. It `is_measured` if it is scaled from a run on this deployment."""

    seconds: float
    is_measured: bool


class _Pace(NamedTuple):
    """The seconds that a baseline takes for each text that it scores, and for each in the train split."""

    scoring: float
    training: float


def estimates(release: Release) -> dict[str, Estimate]:
    """Return the time of each built-in on a release. A large one has none until it has run here."""
    scored = release.hidden_texts + sum(sum(suite.texts["dev"].values()) for suite in release.manifest.ranked_suites)
    trained, measured = _train_texts(release), _measured_paces()
    typical = {name: _typical_pace(name, builtin, trained) for name, builtin in BUILTINS.items() if not builtin.large}
    return {
        name: Estimate(FIXED_SECONDS + scored * pace.scoring + trained * pace.training, is_measured=name in measured)
        for name, pace in (typical | measured).items()
    }


def total_seconds(names: Iterable[str], times: dict[str, Estimate]) -> float:
    """Return the time of some built-ins together. Those that share a pass take as long as the slowest of them."""
    by_pass = defaultdict[Hashable, list[float]](list)
    for name in names:
        builtin = BUILTINS[name]
        by_pass[(builtin.models, builtin.shared_pass) if builtin.shared_pass else name].append(times[name].seconds)
    return sum(max(seconds) + FIXED_SECONDS * (len(seconds) - 1) for seconds in by_pass.values())


def _train_texts(release: Release) -> int:
    return sum(sum(suite.texts["train"].values()) for suite in training_suites(release.manifest))


def _measured_paces() -> dict[str, _Pace]:
    """Return the pace of each baseline's latest run that did all of its own work."""
    runs = Run.objects.filter(state__in=[State.RANKED, State.HELD]).exclude(submission__builtin="")
    jobs = Job.objects.filter(run__in=runs, stage=Stage.TRAIN)
    training_seconds = dict(jobs.values_list("run").annotate(Sum("seconds")).order_by())
    paces = {}
    for run in runs.select_related("submission", "release").defer("log", "staff_log").order_by("pk"):
        reused_training = run.trained and not training_seconds.get(run.pk)
        if run.findings and run.findings.speed and not reused_training:
            training = training_seconds.get(run.pk, 0) / max(1, _train_texts(run.release))
            paces[run.submission.builtin] = _Pace(scoring=1 / run.findings.speed, training=training)
    return paces


def _typical_pace(name: str, builtin: Builtin, train_texts: int) -> _Pace:
    scoring = 1 / RATES.get(name, RATES[builtin.family])
    if builtin.trains_from_scratch or (builtin.trainer and builtin.entry == CLASSIFIER_ENTRY):
        passes = float(builtin.settings["epochs"]) * TRAINING_COST
        if not builtin.settings.get("half_precision", True):
            passes *= FP32_COST
    elif builtin.learns_from_labels:  # each text's features are computed once
        passes = 1
    else:  # at most, it fits a scaling to a sample
        passes = float(builtin.settings.get("texts", 0)) / max(1, train_texts)
    return _Pace(scoring, training=scoring * passes)
