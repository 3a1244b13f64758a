"""One detector's verdict on a text, from where its passages' scores fall among those of public texts of their length.

A text is flagged if more than half of its passages are. One flagged passage would not do, since a long human text
often has one. But if a share p of human passages is flagged, under 2p of human texts can have more than half flagged,
however long the texts are and however alike their passages (Markov's inequality).
"""

from typing import NamedTuple

import numpy as np

from evaluator.data.language import language_name
from evaluator.errors import InputError
from evaluator.metrics.operating import Rate, WeightedScores, dev_threshold
from evaluator.reporting.thresholds import MIN_HUMANS_FOR_THRESHOLD

MIN_WORDS = 50
# Texts are of a passage's length if they are no more than this many times as long or as short.
LENGTH_RATIO = 1.5


class NoVerdictError(InputError):
    """Why a verdict is withheld. The message never quotes the text."""


class DevScore(NamedTuple):
    """A detector's score of one public dev text. Higher means machine."""

    score: float
    label: int
    words: int
    group: str


class Verdict(NamedTuple):
    """The `scores` of a text's passages, set against dev texts of `shortest` to `longest` words in its language.

    A passage in another language has no score. Of those dev texts, `humans` are human, and `as_high` of them scored
    at least the `middle` passage's score, which is a share of `as_high_rate`. The threshold flags `false_alarms` of
    the human ones, and `caught` of the machine ones, if there are any.
    """

    scores: list[float | None]
    middle: float
    threshold: float
    shortest: int
    longest: int
    humans: int
    as_high: int
    as_high_rate: Rate
    false_alarms: Rate
    caught: Rate | None

    @property
    def is_flagged(self) -> bool:
        return self.middle > self.threshold

    @property
    def scored_passages(self) -> int:
        return sum(score is not None for score in self.scores)

    @property
    def flagged_passages(self) -> int:
        return sum(score is not None and score > self.threshold for score in self.scores)

    @property
    def chance_of_a_flagged_passage(self) -> float:
        """The share of human texts this long that could have one, if passages are flagged independently."""
        return 1 - (1 - self.false_alarms["high"]) ** self.scored_passages


def judge(
    scores: list[float | None], passage_words: int, language: str, dev: list[DevScore], board_threshold: float | None
) -> Verdict:
    """Set passages' scores against the `dev` texts of their length, or raise NoVerdictError if those cannot tell.

    The threshold is never below the board's, so that the false accusations published there are an upper bound.
    """
    shortest, longest = round(passage_words / LENGTH_RATIO), round(passage_words * LENGTH_RATIO)
    alike = [text for text in dev if shortest <= text.words <= longest]
    humans = list({text.group: text for text in alike if not text.label}.values())  # a group's texts are near copies
    described = f"{shortest} to {longest} words in {language_name(language)}"
    if len(humans) < MIN_HUMANS_FOR_THRESHOLD:
        raise NoVerdictError(
            f"A verdict needs {MIN_HUMANS_FOR_THRESHOLD} human texts of {described} to set this one against, and the "
            f"board has {len(humans) or 'none'} for this detector."
        )
    human_scores = np.array([text.score for text in humans])
    threshold = dev_threshold(human_scores)
    if board_threshold is not None:
        threshold = max(threshold, board_threshold)
    known = sorted(score for score in scores if score is not None)
    middle = known[(len(known) - 1) // 2]
    weighted = _weighted([*humans, *(text for text in alike if text.label)])
    rates = weighted.at(weighted.scores > threshold)
    false_alarms, caught = rates["flagged"], rates["caught"]
    as_high_rate = weighted.at(weighted.scores >= middle)["flagged"]
    assert false_alarms is not None
    assert as_high_rate is not None
    if caught and caught["low"] <= false_alarms["high"]:
        raise NoVerdictError(
            f"On texts of {described}, this detector does not clearly flag machines more often than people."
        )
    return Verdict(
        scores=scores,
        middle=middle,
        threshold=threshold,
        shortest=shortest,
        longest=longest,
        humans=len(humans),
        as_high=int((human_scores >= middle).sum()),
        as_high_rate=as_high_rate,
        false_alarms=false_alarms,
        caught=caught,
    )


def _weighted(texts: list[DevScore]) -> WeightedScores:
    """Give the texts of each class equal weights. No probabilities are read, so the scores stand in for them."""
    scores, labels = np.array([text.score for text in texts]), np.array([text.label for text in texts])
    _, groups = np.unique([text.group for text in texts], return_inverse=True)
    return WeightedScores(labels, scores, scores, 1 / np.bincount(labels)[labels], groups)
