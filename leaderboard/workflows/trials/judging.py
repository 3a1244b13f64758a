"""Setting a trial's scores against those that its detector gave to the public dev texts."""

from functools import lru_cache

import numpy as np

from evaluator.data.language import ENGLISH
from evaluator.data.prose import count_words
from leaderboard.jobs.models import Stage
from leaderboard.releases import files
from leaderboard.results.recording import score_by_text, scores_of, texts_of
from leaderboard.submissions.models import Run
from leaderboard.submissions.training_data import training_overlap_of
from leaderboard.trials.verdicts import MIN_WORDS, DevScore, NoVerdictError, Verdict, judge


def verdict_on(run: Run, passages: list[str], scores: dict[int, float], language: str) -> Verdict:
    """Judge a text by the scores of its passages, or raise NoVerdictError."""
    words = sum(count_words(passages[number]) for number in scores)
    if run.release.manifest.demo:
        raise NoVerdictError("This board holds demo data, which cannot show how often a detector wrongs real writers.")
    if words < MIN_WORDS:
        raise NoVerdictError(f"The text is too short. A verdict needs {MIN_WORDS} words, and it has {words}.")
    if not language:
        raise NoVerdictError("The text is not clearly in one language, so there are no texts to set it against.")
    assert run.findings is not None
    return judge(
        [scores.get(number) for number in range(len(passages))],
        passage_words=words // len(scores),
        language=language,
        dev=_dev_scores(run, run.release.order_secret, language, frozenset(training_overlap_of(run).seen_suites)),
        board_threshold=run.findings.threshold_for(language),
    )


@lru_cache(maxsize=16)
def _dev_scores(run: Run, release_secret: str, language: str, seen: frozenset[str]) -> list[DevScore]:
    """Return a run's scores of the public dev texts in a language. Text of no stated language is taken as English.

    The suites that it has `seen` in training are left out, since it would be surer of their humans than of a stranger.
    `release_secret` keeps the cache from confusing runs that have the same id.
    """
    if len(scores_of(run, Stage.DEV)) != len(texts_of(run, Stage.DEV)):  # an earlier version scored other texts
        return []
    score_of = score_by_text(run, Stage.DEV)
    rows = files.fetch(run.release).table("dev", ["text", "label", "group", "suite", "language"]).to_pylist()
    left_out = {row["text"] for row in rows if row["suite"] in seen}
    distinct = {
        row["text"]: row
        for row in rows
        if row["text"] in score_of and row["text"] not in left_out and (row["language"] or ENGLISH) == language
    }
    scores = run.score_scale.oriented(np.array([score_of[text] for text in distinct])).tolist()
    return [
        DevScore(score, row["label"], count_words(text), row["group"])
        for score, (text, row) in zip(scores, distinct.items(), strict=True)
    ]
