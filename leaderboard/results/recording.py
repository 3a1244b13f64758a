"""From a run's stored scores to its results."""

from functools import lru_cache

import numpy as np

from evaluator.integrity.exposure import protected_gap
from evaluator.metrics.names import HIDDEN_DECIMALS
from evaluator.release.folder import HIDDEN_SPLITS
from evaluator.reporting.findings import Findings, exposure_gap, public_findings
from evaluator.reporting.report import report
from evaluator.reporting.thresholds import dev_texts
from evaluator.scoring.scorer import shuffled
from leaderboard.jobs.models import SCORE_TYPE, Stage
from leaderboard.releases import files
from leaderboard.releases.models import Release
from leaderboard.results.models import Result
from leaderboard.submissions.models import Run


def texts_of(run: Run, stage: str) -> list[str]:
    """Return the distinct texts that a stage's jobs are cut from. Hidden ones, and any reserve, have a secret order."""
    splits: tuple[str, ...]
    if stage == Stage.DEV:
        splits = ("dev",)
    elif run.is_tested:
        splits = HIDDEN_SPLITS
    else:
        splits = ("test",)
    return _texts(run.release, run.release.order_secret, splits)


def score_by_text(run: Run, stage: Stage) -> dict[str, float]:
    """Return the score of each of a stage's texts."""
    return dict(zip(texts_of(run, stage), scores_of(run, stage).tolist(), strict=True))


def scores_of(run: Run, stage: Stage) -> np.ndarray:
    """Return the scores that a stage's jobs have stored, in the order of its texts."""
    stored = run.jobs.filter(stage=stage).order_by("start").values_list("scores", flat=True)
    return np.frombuffer(b"".join(bytes(scores or b"") for scores in stored), SCORE_TYPE)


def results_of(run: Run) -> tuple[list[Result], Findings]:
    """Compute a scored run's results by slice, and the findings about it as a whole. Nothing is saved."""
    release, score_scale = files.fetch(run.release), run.score_scale
    shards = list(run.jobs.filter(stage=Stage.SHARD).defer("scores"))
    score_of = score_by_text(run, Stage.SHARD)
    has_dev_scores = run.jobs.filter(stage=Stage.DEV).exists()  # a prediction file need have none
    dev = score_by_text(run, Stage.DEV) if has_dev_scores else {}
    findings = public_findings(release, dev, score_scale) if dev else Findings()
    split = release.split("test")
    scores = np.array([score_of[text] for text in split.texts])
    reports = report(
        release, split, scores, score_scale, findings.threshold, dev, language_thresholds=findings.language_thresholds
    )
    estimates = {key: each.estimate for key, each in reports.items()}
    seconds = sum(shard.seconds for shard in shards)
    scored = len(score_of) - sum(shard.reused for shard in shards)
    findings = findings.replace(
        exposure=exposure_gap([suite for suite in run.release.suites if suite.ranked], estimates),
        protected_gap=protected_gap(release, estimates),
        curves_from="dev",
        # Two digits, since a detector chooses its own running time too.
        speed=float(f"{scored / seconds:.2g}") if seconds and scored else None,
        reused_share=round(1 - scored / len(score_of), HIDDEN_DECIMALS),
        truncated_share=round(sum(shard.truncated for shard in shards) / len(score_of), HIDDEN_DECIMALS),
    )
    return [Result.of(run, key, each) for key, each in reports.items()], findings


@lru_cache(maxsize=4)
def _texts(release: Release, secret: str, splits: tuple[str, ...]) -> list[str]:
    """Read the distinct texts of some splits. They are cached, since every job of a run needs them."""
    opened = files.fetch(release)
    if splits == ("dev",):
        return dev_texts(opened)
    return shuffled(
        (text for split in splits for text in opened.table(split, ["text"])["text"].to_pylist()), secret.encode()
    )
