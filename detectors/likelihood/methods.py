"""From a text's per-token statistics to one number."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from detectors.likelihood import ensemble
from detectors.protocol import Scale
from detectors.surface import surface_features

# With p the first model's distribution, and q the second's (or p again, if there is only one):
#   likelihood  ln p of the token
#   rank        its rank under p, from 1
#   expected    the mean of ln p under q
#   variance    the variance of ln p under q
#   reference   ln q of the token
Statistics = dict[str, np.ndarray]

GLTR_TOP_K = 11  # as in RAID, which counts ranks 0 to 10
EPSILON = 1e-12


class Method(NamedTuple):
    """A zero-shot detection method: its formula, and how the text must be read for it."""

    # It takes the statistics and, if it `reads_text`, the text too.
    score: Callable[..., float]
    # The statistics that `score` needs besides the likelihood.
    needs: tuple[str, ...] = ()
    higher_is_machine: bool = True
    # A long text is read whole, in overlapping windows, instead of being truncated.
    sliding_window: bool = False
    # The statistics include the position after the last token.
    past_end: bool = False
    reads_text: bool = False
    scale: Scale = "raw"


def _binoculars(tokens: Statistics) -> float:
    """Return log-perplexity over cross-entropy.

    The cross-entropy covers every position, the last included, although that one predicts no token.
    """
    return tokens["likelihood"][:-1].mean() / min(tokens["expected"].mean(), -EPSILON)


def _curvature(tokens: Statistics) -> float:
    """Return Fast-DetectGPT's conditional probability curvature, in its analytic form."""
    return (tokens["likelihood"] - tokens["expected"]).sum() / np.sqrt(max(tokens["variance"].sum(), EPSILON))


def ensemble_signals(tokens: Statistics, text: str) -> dict[str, float]:
    """Summarise a text that was read past its end. Each signal is a mean or a spread, so none grows with length."""
    in_text = {name: values[:-1] for name, values in tokens.items()}
    likelihood, contrast = in_text["likelihood"], in_text["likelihood"] - in_text["reference"]
    surface = surface_features(text, Counter(), lexicons={})
    return {
        "binoculars": _binoculars(tokens),
        "curvature": _curvature(in_text) / np.sqrt(len(likelihood)),
        "likelihood": likelihood.mean(),
        "likelihood_spread": likelihood.std(),
        "log_rank": np.log(in_text["rank"]).mean(),
        "contrast": contrast.mean(),
        "contrast_spread": contrast.std(),
        **{name: surface[name] for name in ("avg_word_len", "sentence_len_std", "comma_density")},
    }


METHODS = {
    "perplexity": Method(lambda tokens: -tokens["likelihood"].mean(), higher_is_machine=False, sliding_window=True),
    "log-rank": Method(lambda tokens: -np.log(tokens["rank"]).mean(), needs=("rank",)),
    "gltr": Method(lambda tokens: (tokens["rank"] <= GLTR_TOP_K).mean(), needs=("rank",)),
    "fast-detectgpt": Method(_curvature, needs=("expected", "variance")),
    "binoculars": Method(_binoculars, needs=("expected",), higher_is_machine=False, past_end=True),
    "contrast": Method(lambda tokens: (tokens["likelihood"] - tokens["reference"]).mean(), needs=("reference",)),
    "contrast-variance": Method(
        lambda tokens: -(tokens["likelihood"] - tokens["reference"]).var(), needs=("reference",)
    ),
    "ensemble": Method(
        lambda tokens, text: ensemble.log_odds(ensemble_signals(tokens, text)),
        needs=("rank", "expected", "variance", "reference"),
        past_end=True,
        reads_text=True,
        scale="logit",
    ),
}


def needs_of(methods: Iterable[str]) -> set[str]:
    """Return the statistics that some methods need."""
    return {"likelihood", *(statistic for name in methods for statistic in METHODS[name].needs)}
