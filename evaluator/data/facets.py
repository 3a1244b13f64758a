"""The one list of facets: the properties of a text by which results are broken down."""

from typing import NamedTuple

import numpy as np

from evaluator.data.prose import count_words


class Facet(NamedTuple):
    """A property of texts, such as their domain.

    `is_stored`: a release has a column for it. `is_of_machines`: only machine texts have it.
    """

    name: str
    is_stored: bool = True
    is_of_machines: bool = False


FACETS = (
    Facet("domain"),
    Facet("language"),
    Facet("generator", is_of_machines=True),
    Facet("attack", is_of_machines=True),
    Facet("length", is_stored=False),
)
STORED_FACETS = tuple(facet.name for facet in FACETS if facet.is_stored)
# A slice of one of these sets its machine texts against all of its suite's human texts.
MACHINE_FACETS = tuple(facet.name for facet in FACETS if facet.is_of_machines)

# The attack that data sets such as RAID record on texts that have none.
NO_ATTACK = "none"

# The values of the length facet, each with its lowest count of words.
LENGTHS = {"under 50 words": 0, "50 to 99 words": 50, "100 to 199 words": 100, "200 words or more": 200}
# The domain whose human texts are reported as those of non-native writers.
NON_NATIVE = "non-native"
# The values of the attack facet for human text that a model has polished, lightest first, each with its title.
POLISH_DEGREES = {
    "polish_extreme_minor": "Extremely minor",
    "polish_minor": "Minor",
    "polish_slight_major": "Slightly major",
    "polish_major": "Major",
}


def length_bins(texts: list[str]) -> np.ndarray:
    """Return each text's value of the length facet."""
    words = [count_words(text) for text in texts]
    return np.array(list(LENGTHS), dtype=object)[np.searchsorted(list(LENGTHS.values()), words, "right") - 1]


def mixed_attack(human_percent: int) -> str:
    """Return the value of the attack facet for machine text that is mixed with so much human text."""
    return f"{human_percent}% human"


# For each such value, its percentage.
MIXED_ATTACKS = {mixed_attack(percent): percent for percent in range(101)}
