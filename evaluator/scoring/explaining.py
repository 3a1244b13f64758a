"""Why a detector gave its scores: for one text, and summed over a corpus."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from detectors.builtin import Explanation as Method
from detectors.features.names import NAMES
from evaluator.data import prose
from evaluator.errors import Failure, Reason
from evaluator.packages.builtins import require
from evaluator.scoring.scorer import Scorer

MAX_REMOVALS = 24
MEANINGS: dict[Method, str] = {
    "gradients": "Integrated gradients: each token's share of the way from a blank text's score to this one's.",
    "shap": "SHAP values: each feature's share of the way from the average score to this one.",
    "surprise": "Each token's surprise. It points to machine if it is more predictable than the model expected.",
    "weights": "Each word's weight in the score.",
    "removal": "How far the score falls when each part is left out.",
}


class Token(NamedTuple):
    """`attribution` is `contribution` scaled to [-1, 1] within its text. Positive means machine."""

    text: str
    start: int
    end: int
    attribution: float
    contribution: float
    surprise: float | None


class Feature(NamedTuple):
    name: str
    value: float | None
    attribution: float
    contribution: float


class Explanation(NamedTuple):
    """`score` is higher for machine text. Where `base` is set, it and the contributions add up to the score."""

    method: Method
    score: float
    probability: float | None
    base: float | None
    tokens: list[Token]
    features: list[Feature]

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {name: [p._asdict() for p in getattr(self, name)] for name in ("tokens", "features")}


def explain(scorer: Scorer, text: str) -> Explanation:
    """The detector should be loaded in fp32, since rounding would swamp small contributions."""
    method, member = scorer.spec.explanation, scorer.spec.member
    if method == "gradients" and scorer.precision != "fp32":  # the fast layers give none
        method = "removal"
    own = scorer.score([text]).values
    score, probabilities = float(scorer.score_scale.oriented(own)[0]), scorer.score_scale.probabilities(own)
    if member and method == "shap" and member.variant["estimator"] in ("rf", "xgboost"):
        require(["shap"])
    base, parts = (math.nan, _by_removal(scorer, text, score)) if method == "removal" else _ask(scorer, text)
    largest = float(np.abs(parts[:, 2]).max(initial=0)) or 1
    rows = [(int(start), int(end), share / largest, share, value) for start, end, share, value in parts.tolist()]
    tokens, features = [], []
    if member and method == "shap":
        names = NAMES[member.variant["features"]]
        features = [Feature(names[n], _known(value), scaled, share) for n, _, scaled, share, value in rows]
    else:
        tokens = [
            Token(text[a:b], a, b, scaled, share, v if method == "surprise" else None)
            for a, b, scaled, share, v in rows
        ]
    probability = None if probabilities is None else float(probabilities[0])
    features.sort(key=lambda feature: -abs(feature.contribution))
    return Explanation(method, score, probability, _known(base), tokens, features)


def top_words(explained: Iterable[tuple[str, Explanation]], count: int) -> dict[str, list[dict[str, Any]]]:
    """The words whose attributions add up furthest each way. A word's is the sum of its tokens'."""
    found = defaultdict(list)
    for text, explanation in explained:
        shares = np.zeros(len(text))
        for token in explanation.tokens:
            if bare := token.text.strip():
                start = text.index(bare, token.start)
                shares[start : start + len(bare)] += token.attribution / len(bare)
        for start, end in prose.word_spans(text):
            if share := float(shares[start:end].sum()):
                found[text[start:end].lower()].append(share)
    rows: list[Any] = [{"word": w, "count": len(s), "total": sum(s), "mean": sum(s) / len(s)} for w, s in found.items()]
    return {
        side: sorted((row for row in rows if sign * row["total"] > 0), key=lambda row: -sign * row["total"])[:count]
        for side, sign in (("machine", 1), ("human", -1))
    }


def top_features(explanations: Iterable[Explanation], count: int) -> list[dict[str, Any]]:
    """By mean absolute SHAP value. `higher_means` is the side that a higher value of the feature goes with."""
    found = defaultdict(list)
    for feature in (feature for explanation in explanations for feature in explanation.features):
        found[feature.name].append((feature.value, feature.contribution))
    rows: list[dict[str, Any]] = []
    for name, pairs in found.items():
        values, shares = np.array(pairs, dtype=float).T
        known = ~np.isnan(values)
        slope = (values[known] - values[known].mean()) @ shares[known] if known.any() else 0
        side = "machine" if slope > 0 else "human" if slope < 0 else None
        rows.append({"feature": name, "importance": float(np.abs(shares).mean()), "higher_means": side})
    return sorted(rows, key=lambda row: -row["importance"])[:count]


def _ask(scorer: Scorer, text: str) -> tuple[float, np.ndarray]:
    most_parts = 4 * len(text) + 100  # a token holds at least one byte
    request = {"do": "explain", "text": text}
    numbers, _ = scorer.process.ask(request, range(1, 4 * most_parts, 4), scorer.process.limits.call_seconds)
    if not np.isfinite((parts := numbers[1:].reshape(-1, 4))[:, :3]).all():
        raise Failure(Reason.NOT_FINITE)
    return float(numbers[0]), parts


def _by_removal(scorer: Scorer, text: str, score: float) -> np.ndarray:
    """Words in a short text, and runs of words in a longer one."""
    words = prose.word_spans(text)
    cuts = np.linspace(0, len(words), min(len(words), MAX_REMOVALS) + 1).astype(int)
    spans = [(words[first][0], words[after - 1][1]) for first, after in pairwise(cuts)]
    without = scorer.score([text[:start] + text[end:].removeprefix(" ") for start, end in spans]).values
    falls = score - scorer.score_scale.oriented(without)
    return np.reshape([(*span, fall, 0) for span, fall in zip(spans, falls, strict=True)], (-1, 4))


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None
