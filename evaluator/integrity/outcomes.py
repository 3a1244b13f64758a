"""The tests of integrity, and what is recorded of each."""

from typing import Literal

from evaluator.records import Record

TestName = Literal["recognition", "reserve", "exposure"]

# All that is published of a failed test. Its figures would be one more way to learn about hidden text.
REASONS: dict[TestName, str] = {
    "recognition": "It recognises texts rather than judging them, as its scores on edited copies show.",
    "reserve": "It does clearly better on the texts behind published figures than on the secret reserve.",
    "exposure": "Its lead on public text over private or sealed text is far beyond that of any baseline.",
}


class Outcome(Record):
    """The result of one test. `evidence` holds the figures behind it, for staff and for local runs."""

    passed: bool
    evidence: dict[str, float]


class Outcomes(Record):
    """The tests that follow scoring. One that did not apply is None. Exposure is judged later, with the board."""

    recognition: Outcome | None = None
    reserve: Outcome | None = None

    def by_test(self) -> dict[TestName, Outcome]:
        """Return the outcomes of the tests that applied."""
        outcomes: dict[TestName, Outcome | None] = {"recognition": self.recognition, "reserve": self.reserve}
        return {test: outcome for test, outcome in outcomes.items() if outcome}
