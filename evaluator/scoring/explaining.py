"""Why a detector gave its scores: for one text, and summed over a corpus."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from detectors.builtin import Explanation as Method
from detectors.features.names import NAMES
from detectors.features.titles import TITLES
from evaluator.data import prose
from evaluator.errors import Failure, Reason
from evaluator.packages.builtins import require
from evaluator.records import Json
from evaluator.scoring.scorer import Scorer

MAX_REMOVALS = 24
MEANINGS: dict[Method, str] = {
    "gradients": "Integrated gradients: each token's share of the way from a blank text's score to this one's.",
    "shap": "SHAP values: each feature's share of the way from the average score to this one.",
    "surprise": "Each token's surprise. It points to machine if it is more predictable than the model expected.",
    "weights": "Each word's weight in the score.",
    "removal": "How far the score falls when each part is left out.",
}

# From texts to scores that are higher for machine text.
ScoreTexts = Callable[[list[str]], np.ndarray]


class Token(NamedTuple):
    """A span of the text, with its part in the score.

    `attribution` is `contribution` scaled to [-1, 1] within its text. Positive means machine.
    """

    text: str
    start: int
    end: int
    attribution: float
    contribution: float
    surprise: float | None


class Feature(NamedTuple):
    """A feature's value for the text, with its part in the score, as for a `Token`."""

    name: str
    value: float | None
    attribution: float
    contribution: float

    @property
    def title(self) -> str:
        return TITLES[self.name]


class Explanation(NamedTuple):
    """One text's score, and what contributed to it.

    `score` is higher for machine text. Where `base` is set, it and the contributions add up to the score.
    """

    method: Method
    score: float
    probability: float | None
    base: float | None
    tokens: list[Token]
    features: list[Feature]

    def to_json(self) -> Json:
        tokens = [token._asdict() for token in self.tokens]
        features = [feature._asdict() for feature in self.features]
        return self._asdict() | {"tokens": tokens, "features": features}


class TopWord(TypedDict):
    """A word, how often it had an attribution in a corpus, and the sum and mean of those."""

    word: str
    count: int
    total: float
    mean: float


class TopFeature(TypedDict):
    """A feature's mean absolute SHAP value in a corpus, and the class that its higher values point to."""

    feature: str
    importance: float
    higher_means: Literal["machine", "human"] | None


def explain(scorer: Scorer, text: str) -> Explanation:
    """Score a text, and attribute the score to its tokens or features by the detector's own method.

    The detector should be loaded in fp32, since rounding would swamp small contributions.
    """
    method = scorer.spec.explanation
    member = scorer.spec.member
    if method == "gradients" and scorer.precision != "fp32":  # the fast layers give none
        method = "removal"
    raw_scores = scorer.score([text]).values
    score = float(scorer.score_scale.oriented(raw_scores)[0])
    probabilities = scorer.score_scale.probabilities(raw_scores)
    if member and method == "shap" and member.variant["estimator"] in ("rf", "xgboost"):
        require(["shap"])
    if method == "removal":
        base, parts = math.nan, _by_removal(lambda texts: oriented_scores(scorer, texts), text, score)
    else:
        base, parts = _ask(scorer, text)
    largest = _largest_contribution(parts)
    tokens, features = [], []
    for start, end, contribution, value in parts.tolist():
        start, end = int(start), int(end)
        attribution = contribution / largest
        if member and method == "shap":
            name = NAMES[str(member.variant["features"])][start]
            features.append(Feature(name, _finite_or_none(value), attribution, contribution))
        else:
            surprise = value if method == "surprise" else None
            tokens.append(Token(text[start:end], start, end, attribution, contribution, surprise))
    probability = None if probabilities is None else float(probabilities[0])
    features.sort(key=lambda feature: -abs(feature.contribution))
    return Explanation(method, score, probability, _finite_or_none(base), tokens, features)


def top_words(explained: Iterable[tuple[str, Explanation]], count: int) -> dict[str, list[TopWord]]:
    """Return the words whose attributions add up furthest towards each class.

    A word's is the sum of its tokens'.
    """
    attributions = defaultdict(list)
    for text, explanation in explained:
        shares = np.zeros(len(text))
        for token in explanation.tokens:
            if bare := token.text.strip():
                start = text.index(bare, token.start)
                shares[start : start + len(bare)] += token.attribution / len(bare)
        for start, end in prose.word_spans(text):
            if share := float(shares[start:end].sum()):
                attributions[text[start:end].lower()].append(share)
    words = [
        TopWord(word=word, count=len(values), total=sum(values), mean=sum(values) / len(values))
        for word, values in attributions.items()
    ]
    machine = sorted((word for word in words if word["total"] > 0), key=lambda word: -word["total"])
    human = sorted((word for word in words if word["total"] < 0), key=lambda word: word["total"])
    return {"machine": machine[:count], "human": human[:count]}


def top_features(explanations: Iterable[Explanation], count: int) -> list[TopFeature]:
    """Return the features with the largest mean absolute SHAP values."""
    pairs_by_feature = defaultdict(list)
    for feature in (feature for explanation in explanations for feature in explanation.features):
        pairs_by_feature[feature.name].append((feature.value, feature.contribution))
    rows: list[TopFeature] = []
    for name, pairs in pairs_by_feature.items():
        values, contributions = np.array(pairs, dtype=float).T
        known = ~np.isnan(values)
        slope = (values[known] - values[known].mean()) @ contributions[known] if known.any() else 0
        row = TopFeature(feature=name, importance=float(np.abs(contributions).mean()), higher_means=None)
        if slope > 0:
            row["higher_means"] = "machine"
        elif slope < 0:
            row["higher_means"] = "human"
        rows.append(row)
    return sorted(rows, key=lambda row: -row["importance"])[:count]


def _ask(scorer: Scorer, text: str) -> tuple[float, np.ndarray]:
    """Have the detector explain a text, and return its base score and its parts.

    Each part is a row: its start (or a feature's index), its end, its contribution, and its value or surprise.
    """
    max_parts = 4 * len(text) + 100  # a token holds at least one byte
    request = {"do": "explain", "text": text}
    numbers, _ = scorer.process.ask(request, range(1, 4 * max_parts, 4), scorer.process.limits.call_seconds)
    parts = numbers[1:].reshape(-1, 4)
    if not np.isfinite(parts[:, :3]).all():
        raise Failure(Reason.NOT_FINITE)
    return float(numbers[0]), parts


def oriented_scores(scorer: Scorer, texts: list[str]) -> np.ndarray:
    return scorer.score_scale.oriented(scorer.score(texts).values)


def tokens_by_removal(score_texts: ScoreTexts, text: str) -> list[Token]:
    """Explain a text with nothing but scores, whatever the detector's own method."""
    parts = _by_removal(score_texts, text, float(score_texts([text])[0]))
    largest = _largest_contribution(parts)
    return [
        Token(text[int(start) : int(end)], int(start), int(end), fall / largest, fall, surprise=None)
        for start, end, fall, _ in parts.tolist()
    ]


def _largest_contribution(parts: np.ndarray) -> float:
    return float(np.abs(parts[:, 2]).max(initial=0)) or 1


def _by_removal(score_texts: ScoreTexts, text: str, score: float) -> np.ndarray:
    """Measure how far the score falls without each word or, in a longer text, each run of words."""
    words = prose.word_spans(text)
    cuts = np.linspace(0, len(words), min(len(words), MAX_REMOVALS) + 1).astype(int)
    spans = [(words[first][0], words[after - 1][1]) for first, after in pairwise(cuts)]
    falls = score - score_texts([text[:start] + text[end:].removeprefix(" ") for start, end in spans])
    return np.reshape([(*span, fall, 0) for span, fall in zip(spans, falls, strict=True)], (-1, 4))


def _finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
