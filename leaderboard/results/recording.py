"""From a run's stored scores to its results."""

from functools import lru_cache
from typing import Any

import numpy as np

from evaluator.metrics.names import HIDDEN_DECIMALS
from evaluator.metrics.public import public_findings
from evaluator.metrics.report import exposure_gap, report
from evaluator.scoring.scorer import shuffled
from leaderboard.jobs.models import SCORE_TYPE, Stage
from leaderboard.releases import files
from leaderboard.releases.models import Release
from leaderboard.results.models import Result
from leaderboard.submissions.models import Run


def texts_of(release: Release, stage: str) -> list[str]:
    """The distinct texts that a stage's jobs are cut from. Hidden ones are in a secret order."""
    return _texts(release, release.order_secret, stage)


def scores_of(run: Run, stage: Stage) -> np.ndarray:
    stored = run.jobs.filter(stage=stage).order_by("start").values_list("scores", flat=True)
    return np.frombuffer(b"".join(bytes(scores or b"") for scores in stored), SCORE_TYPE)


def results_of(run: Run) -> tuple[list[Result], dict[str, Any]]:
    """Its results by slice, and the findings about the run as a whole."""
    release, reading = files.fetch(run.release), run.reading
    shards = list(run.jobs.filter(stage=Stage.SHARD).defer("scores"))
    values = scores_of(run, Stage.SHARD)
    score_of = dict(zip(texts_of(run.release, Stage.SHARD), values.tolist(), strict=True))
    findings: dict[str, Any] = {"threshold": None}
    if scores := scores_of(run, Stage.DEV).tolist():
        findings = public_findings(release, dict(zip(texts_of(run.release, Stage.DEV), scores, strict=True)), reading)
    split = release.split("test")
    found = report(release, split, np.array([score_of[text] for text in split.texts]), reading, findings["threshold"])
    seconds, scored = sum(s.seconds for s in shards), len(values) - sum(s.reused for s in shards)
    findings |= {
        "exposure": exposure_gap(release.suites, {key: each.estimate for key, each in found.items()}),
        # Two digits, since a detector chooses its own running time too.
        "speed": float(f"{scored / seconds:.2g}") if seconds and scored else None,
        "reused_share": round(1 - scored / len(values), HIDDEN_DECIMALS),
        "truncated_share": round(sum(shard.truncated for shard in shards) / len(values), HIDDEN_DECIMALS),
    }
    return [Result.of(run, key, each) for key, each in found.items()], findings


@lru_cache(maxsize=4)
def _texts(release: Release, secret: str, stage: str) -> list[str]:
    if stage == Stage.DEV:
        return files.fetch(release).examples("dev")[0]
    return shuffled(files.fetch(release).table("test", ["text"])["text"].to_pylist(), secret.encode())
