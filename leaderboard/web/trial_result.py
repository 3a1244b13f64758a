"""What the page of a trial shows: one verdict, any second opinions, and the text passage by passage."""

from typing import NamedTuple

from evaluator.data.language import ENGLISH
from evaluator.data.prose import count_words
from evaluator.metrics.names import OVERALL
from evaluator.metrics.operating import Rate
from evaluator.scoring.explaining import Feature
from leaderboard.results.models import Result
from leaderboard.submissions.models import Run
from leaderboard.trials.models import Answer, Trial
from leaderboard.trials.passages import passages_of
from leaderboard.trials.verdicts import Verdict
from leaderboard.web.evidence import Evidence, evidence_of

MIN_DECIMALS, MAX_DECIMALS = 2, 8


class Opinion(NamedTuple):
    """What one detector made of the text: a `verdict`, or the reason why there is none. Until then it `is_awaited`.

    `evidence` is for the passage numbered `explained`, from 1. Scores are written with so many `decimals`.
    """

    run: Run
    is_awaited: bool
    verdict: Verdict | None
    reason: str
    language: str
    truncated: int
    decimals: int
    explained: int | None
    evidence: Evidence | None


class Passage(NamedTuple):
    """A passage, numbered from 1. It has a `score` only if the text has a verdict and it is in the text's language."""

    number: int
    text: str
    score: float | None
    is_flagged: bool


class TrialResult(NamedTuple):
    """The `lead` gives the verdict. `non_native` is the share of such writers' essays that it flags on the board."""

    lead: Opinion
    others: list[Opinion]
    passages: list[Passage]
    words: int
    non_native: Rate | None


def result_of(trial: Trial, text: str) -> TrialResult:
    """Gather what the worker has stored so far.

    The best detector that can give a verdict leads. If a flag from any of them counted, false ones would add up.
    """
    runs = Run.objects.select_related("submission", "release").in_bulk(trial.runs)
    texts = passages_of(text, runs[trial.runs[0]].release.manifest)
    answers = dict(zip(trial.runs, trial.answers, strict=False))
    opinions = [_opinion(runs[run], answers.get(run, {}), texts, is_waiting=trial.is_waiting) for run in trial.runs]
    lead = next((opinion for opinion in opinions if opinion.verdict or opinion.is_awaited), opinions[0])
    passages = []
    for number, passage in enumerate(texts):
        score = lead.verdict.scores[number] if lead.verdict else None
        is_flagged = lead.verdict is not None and score is not None and score > lead.verdict.threshold
        passages.append(Passage(number + 1, passage, score, is_flagged))
    return TrialResult(
        lead=lead,
        others=[opinion for opinion in opinions if opinion is not lead],
        passages=passages,
        words=count_words(text),
        non_native=_non_native(lead.run) if lead.verdict and lead.language == ENGLISH else None,
    )


def decimals_for(verdict: Verdict) -> int:
    """Return how many decimals show on which side of the threshold each score is, and round no probability to 1."""
    scores = [score for score in verdict.scores if score is not None]
    pairs = [(score, verdict.threshold) for score in scores] + [(score, 1) for score in (*scores, verdict.threshold)]
    for decimals in range(MIN_DECIMALS, MAX_DECIMALS):
        if all(one == other or round(one, decimals) != round(other, decimals) for one, other in pairs):
            return decimals
    return MAX_DECIMALS


def _opinion(run: Run, answer: Answer, passages: list[str], *, is_waiting: bool) -> Opinion:
    verdict = Verdict(**answer["verdict"]) if "verdict" in answer else None
    reason = f"{answer['failed']}." if "failed" in answer else answer.get("withheld", "")
    if not answer and not is_waiting:
        reason = "It took too long. Try again later."
    explained = evidence = None
    if stored := answer.get("evidence"):
        explained = stored["passage"] + 1
        features = [Feature(**feature) for feature in stored["features"]]
        evidence = evidence_of(passages[stored["passage"]], stored["method"], stored["spans"], features)
    return Opinion(
        run=run,
        is_awaited=not answer and is_waiting,
        verdict=verdict,
        reason=reason,
        language=answer.get("language", ""),
        truncated=answer.get("truncated", 0),
        decimals=decimals_for(verdict) if verdict else MIN_DECIMALS,
        explained=explained,
        evidence=evidence,
    )


def _non_native(run: Run) -> Rate | None:
    details = Result.objects.filter(run=run, slice=OVERALL).values_list("details", flat=True).first()
    return details["dev"].get("non_native") if details and details["dev"] else None
