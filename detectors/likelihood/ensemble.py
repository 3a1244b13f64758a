"""A logistic regression over what one pass of Binoculars' two models says of a text, and three surface features.

`python -m benchmarks.ensemble` fits the numbers in ensemble.json.
"""

import json
from functools import cache
from pathlib import Path
from typing import TypedDict

import numpy as np

FILE = Path(__file__).with_suffix(".json")
# A signal counts as no further than this many deviations from its mean, so that one odd signal cannot decide.
MAX_DEVIATIONS = 4


class Term(TypedDict):
    """One signal's `mean` and `deviation` over the texts that were fitted, and its `weight` once standardised."""

    mean: float
    deviation: float
    weight: float


class Fit(TypedDict):
    """A fitted ensemble, with a term for each signal by name."""

    intercept: float
    terms: dict[str, Term]


def log_odds(signals: dict[str, float]) -> float:
    """Return the log-odds that a machine wrote a text, where both classes are equally common."""
    fit = _shipped()
    contributions = [
        term["weight"] * float(standardised(signals[name], term["mean"], term["deviation"]))
        for name, term in fit["terms"].items()
    ]
    return fit["intercept"] + sum(contributions)


def standardised(values: np.ndarray | float, mean: np.ndarray | float, deviation: np.ndarray | float) -> np.ndarray:
    return np.clip((values - mean) / deviation, -MAX_DEVIATIONS, MAX_DEVIATIONS)


@cache
def _shipped() -> Fit:
    return json.loads(FILE.read_text())
