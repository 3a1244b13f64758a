"""What a study shows, in a few sentences."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from leaderboard.studies.tables import Matrix

# Of what training gains over guessing, the share that must remain on other text for each answer.
ANSWERS = ((0.9, "Mostly"), (0.3, "Only in part"))


class Transfer(NamedTuple):
    """One cell of a matrix."""

    auroc: float
    baseline: str
    trained_on: str
    tested_on: str


def carrying_over(matrices: Sequence[Matrix], kind: str) -> str:
    """Say how well training carries over from one `kind` of text to another, or nothing if no cell shows it yet."""
    cells = [
        Transfer(cell["value"], matrix.title, row.name, column)
        for matrix in matrices
        for row in matrix.rows
        for column, cell in zip(matrix.columns, row.cells, strict=True)
        if cell
    ]
    alike = [cell.auroc for cell in cells if cell.trained_on == cell.tested_on]
    unlike = [cell for cell in cells if cell.trained_on != cell.tested_on]
    if not (alike and unlike):
        return ""
    at_home, away, worst = fmean(alike), fmean(cell.auroc for cell in unlike), min(unlike)
    answer = next((words for share, words in ANSWERS if away - 0.5 >= share * (at_home - 0.5) > 0), "Hardly")
    return (
        f"{answer}: mean AUROC is {at_home:.2f} on the {kind} that a baseline was trained on, and {away:.2f} on the "
        f"others. At worst it is {worst.auroc:.2f}, for {worst.baseline} trained on {worst.trained_on} and tested on "
        f"{worst.tested_on}."
    )
