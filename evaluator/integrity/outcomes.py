"""The tests of integrity, and what is recorded of each."""

from typing import Literal, NamedTuple

TestName = Literal["recognition", "reserve", "exposure"]

# All that is published of a failed test. Its figures would be one more way to learn about hidden text.
REASONS: dict[TestName, str] = {
    "recognition": "It recognises texts rather than judging them, as its scores on edited copies show.",
    "reserve": "It does clearly better on the texts behind published figures than on the secret reserve.",
    "exposure": "Its lead on public text over private or sealed text is far beyond that of any baseline.",
}


class Outcome(NamedTuple):
    """`evidence` holds the figures behind the verdict, for staff and for local runs."""

    passed: bool
    evidence: dict[str, float]
