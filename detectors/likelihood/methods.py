"""From a text's per-token statistics to one number."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# With p the first model's distribution, and q the second's (or p again, if there is only one):
#   likelihood  ln p of the token
#   rank        its rank under p, from 1
#   expected    the mean of ln p under q
#   variance    the variance of ln p under q
#   second      ln q of the token
Statistics = dict[str, np.ndarray]

GLTR_TOP = 11  # as in RAID, which counts ranks 0 to 10
TINY = 1e-12


class Method(NamedTuple):
    """`reads` names the statistics that `score` needs besides the likelihood."""

    score: Callable[[Statistics], float]
    reads: tuple[str, ...] = ()
    higher_is_machine: bool = True
    slide: bool = False
    past_end: bool = False


def _binoculars(tokens: Statistics) -> float:
    """The cross-entropy covers every position, the last included, although that one predicts no token."""
    return tokens["likelihood"][:-1].mean() / min(tokens["expected"].mean(), -TINY)


def _curvature(tokens: Statistics) -> float:
    return (tokens["likelihood"] - tokens["expected"]).sum() / np.sqrt(max(tokens["variance"].sum(), TINY))


METHODS = {
    "perplexity": Method(lambda tokens: -tokens["likelihood"].mean(), higher_is_machine=False, slide=True),
    "log-rank": Method(lambda tokens: -np.log(tokens["rank"]).mean(), ("rank",)),
    "gltr": Method(lambda tokens: (tokens["rank"] <= GLTR_TOP).mean(), ("rank",)),
    "fast-detectgpt": Method(_curvature, ("expected", "variance")),
    "binoculars": Method(_binoculars, ("expected",), higher_is_machine=False, past_end=True),
    "contrast": Method(lambda tokens: (tokens["likelihood"] - tokens["second"]).mean(), ("second",)),
    "contrast-variance": Method(lambda tokens: -(tokens["likelihood"] - tokens["second"]).var(), ("second",)),
}
