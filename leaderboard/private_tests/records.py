"""What a private test keeps in its folder, besides what the reader writes there."""

from typing import NamedTuple

from evaluator.local.upload_records import DataOptions
from evaluator.metrics.scale import ScoreScale
from evaluator.records import Record

UPLOAD, PLAN = "upload.zip", "plan.json"
COMPARISON, REPORT, SCORES, OUTCOME = "comparison.json", "report.html", "scores.csv", "outcome.json"


class ScoreOptions(Record):
    """What the numbers of one file of scores, or of one detector, mean. The keys are those of `compare`."""

    threshold: float | None = None
    scale: str | None = None
    lower_is_machine: bool = False


class Plan(Record):
    """What the user asked for. It `starts` by itself once it has been read, and with `may_guess` it is a first look.

    `entries` are runs, and `items` are by a detector's or a file's name, or "" for all.
    """

    data: DataOptions = DataOptions()
    entries: list[int] = []
    by: list[str] = []
    items: dict[str, ScoreOptions] = {}
    max_fpr: float = 0.01
    cheating_rate: float = 0.1
    starts: bool = False
    may_guess: bool = False
    has_form: bool = True

    def options_of(self, name: str) -> ScoreOptions:
        own, common = (self.items.get(key, ScoreOptions()) for key in (name, ""))
        return common.replace(**own.model_dump(exclude_defaults=True))


class EntryScores(Record):
    """An entry's own number for each text, with all that the report needs to know of the entry."""

    scores: list[float]
    score_scale: ScoreScale
    languages: list[str]
    board_threshold: float | None


class FlaggedText(NamedTuple):
    """A text that a detector flagged. `score` is its probability, or its raw score."""

    row: int
    id: str
    label: int
    score: float


class OnTheBoard(Record):
    """An entry's figures on the public board, at the threshold that the test used if the board has that."""

    entry: int
    auroc: float | None
    flagged: float | None


class Outcome(Record):
    """What the result's pages need besides the comparison, by detector."""

    flagged: dict[str, list[FlaggedText]]
    board: dict[str, OnTheBoard]


def scores_name(step: int) -> str:
    return f"scores-{step}.json"


def evidence_name(step: int) -> str:
    return f"evidence-{step}.json"
