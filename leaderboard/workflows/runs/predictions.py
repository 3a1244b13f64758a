"""The stages of a run whose scores are looked up in a prediction file, where another's come from its detector."""

import tempfile
from functools import lru_cache
from pathlib import Path

import numpy as np

from evaluator.metrics.scale import ScoreScale
from evaluator.release.handout import handout_id
from evaluator.scoring.check import Sample
from evaluator.scoring.predictions import check_predictions
from leaderboard.jobs.models import SCORE_TYPE, Stage
from leaderboard.releases import files, handouts
from leaderboard.releases.models import Release
from leaderboard.results.recording import texts_of
from leaderboard.submissions.models import PublicCheck, Run
from leaderboard.workflows.runs.leases import JobLease


def check(lease: JobLease, run: Run) -> None:
    """Settle the scale and the polarity. A file without dev scores gets no dev jobs."""
    texts = texts_of(run, Stage.DEV)
    dev_scores = {}
    if texts and handouts.ids_of(run.release, "dev")[0] in _score_by_id(run):
        dev_scores = dict(zip(texts, _scores(run, "dev", texts), strict=True))
    sample = Sample(*files.fetch(run.release).examples("dev"))
    spec = run.submission.spec
    checked = check_predictions(
        dev_scores, sample, ScoreScale(spec.scale or "probability", bool(spec.higher_is_machine))
    )
    with lease.finishing() as run:
        run.public_check = PublicCheck(
            score_scale=checked.score_scale,
            texts=checked.texts,
            auroc=checked.auroc,
            inverted=checked.inverted,
            dev_texts=len(dev_scores),
        )


def look_up(lease: JobLease, run: Run) -> None:
    """Store the file's scores of a dev job's or a shard's texts."""
    job = lease.work
    texts = texts_of(run, job.stage)[job.start : job.stop]
    scores = _scores(run, "dev" if job.stage == Stage.DEV else "test", texts)
    with lease.finishing(scores=np.array(scores, SCORE_TYPE).tobytes(), share_done=1):
        pass


def _scores(run: Run, split: str, texts: list[str]) -> list[float]:
    score_by_id = _score_by_id(run)
    return [score_by_id[handout_id(run.release.order_secret, split, text)] for text in texts]


def _score_by_id(run: Run) -> dict[str, float]:
    return _read(run.release, str(run.submission.upload.name))


@lru_cache(maxsize=2)
def _read(release: Release, stored: str) -> dict[str, float]:
    """Read a stored prediction file. It is cached, since every job of its run needs it."""
    with tempfile.TemporaryDirectory() as folder:
        test, dev = handouts.read_for(release, files.copy_from_storage(stored, Path(folder, Path(stored).name)))
    score_by_id = dict(zip(handouts.ids_of(release, "test"), test.tolist(), strict=True))
    if len(dev):
        score_by_id.update(zip(handouts.ids_of(release, "dev"), dev.tolist(), strict=True))
    return score_by_id
