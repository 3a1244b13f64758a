"""A study's findings, arranged as the page and the API show them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Literal

from detectors.registry import BUILTINS
from evaluator.metrics.bootstrap import Interval
from evaluator.release.manifest import Manifest
from evaluator.release.roles import training_suites
from evaluator.studies.shift import Correlation, Distances, correlation
from evaluator.studies.steps import EMBEDDINGS
from leaderboard.studies.models import Study

if TYPE_CHECKING:  # the module trains detectors, which a web process has no need to load
    from evaluator.studies.generalisation import Aurocs, StepOutcome

Distance = Literal["kl", "wasserstein", "frechet"]
DISTANCES: dict[Distance, str] = {"kl": "KL", "wasserstein": "Wasserstein-2", "frechet": "Fréchet"}


@dataclass(frozen=True)
class MatrixRow:
    """The AUROC in each column of a baseline that was trained on `name`."""

    name: str
    cells: list[Interval | None]


@dataclass(frozen=True)
class Matrix:
    """One baseline's AUROCs. Its rows are what it was trained on, and its columns what it was tested on."""

    title: str
    columns: list[str]
    rows: list[MatrixRow]

    @property
    def named_rows(self) -> list[tuple[str, list[Interval | None]]]:
        return [(row.name, row.cells) for row in self.rows]


class ShiftRow(Distances):
    """One generator's `drop` in AUROC, and how far its texts lie from the source suite's by each distance."""

    generator: str
    drop: float


@dataclass(frozen=True)
class ShiftTable:
    """Distances from the `source` suite in one embedding `space`, against the mean drop in AUROC of `detectors`."""

    source: str
    space: str
    detectors: list[str]
    rows: list[ShiftRow]
    spearman: dict[Distance, Correlation | None]


@dataclass(frozen=True)
class StudyTables:
    """All that a study has found so far. `failed` gives the reason for each step that failed."""

    steps_left: int
    failed: dict[str, str]
    domains: list[Matrix]
    generators: list[Matrix]
    shift: ShiftTable | None


def tables_of(study: Study) -> StudyTables:
    """Arrange the outcomes of a study's steps as tables, leaving out any table that has no row yet."""
    suite_titles = {suite.name: suite.title for suite in study.release.manifest.ranked_suites}
    failed = {step: outcome["failed"] for step, outcome in study.outcomes.items() if "failed" in outcome}
    outcomes: dict[str, StepOutcome] = {step: outcome for step, outcome in study.outcomes.items() if step not in failed}
    domains = [_suite_matrix(name, outcomes, suite_titles) for name in study.baselines]
    by_estimator = outcomes.get(EMBEDDINGS, {}).get("matrix", {})
    generators = [_generator_matrix(estimator, aurocs) for estimator, aurocs in sorted(by_estimator.items())]
    source = next(iter(training_suites(study.release.manifest)), None)
    return StudyTables(
        steps_left=len(study.steps_left),
        failed=failed,
        domains=[matrix for matrix in domains if matrix.rows],
        generators=[matrix for matrix in generators if matrix.rows],
        shift=_shift_table(study, outcomes, source.name, source.title) if source else None,
    )


def with_titles(tables: StudyTables, manifest: Manifest) -> StudyTables:
    """Return the tables with each generator's title in place of its name, as readers see them."""
    names = {name for matrix in tables.generators for name in (*matrix.columns, *(row.name for row in matrix.rows))}
    shift = tables.shift
    if shift:
        names.update(row["generator"] for row in shift.rows)
    titles = manifest.titles_of("generator", names)
    if shift:
        shift = replace(shift, rows=[{**row, "generator": titles[row["generator"]]} for row in shift.rows])
    generators = [
        Matrix(
            matrix.title,
            columns=[titles[name] for name in matrix.columns],
            rows=[MatrixRow(titles[row.name], row.cells) for row in matrix.rows],
        )
        for matrix in tables.generators
    ]
    return replace(tables, generators=generators, shift=shift)


def _suite_matrix(baseline: str, outcomes: dict[str, StepOutcome], suite_titles: dict[str, str]) -> Matrix:
    """Return a baseline's AUROC on each ranked suite, after training on each."""
    rows = []
    for trained_on, title in suite_titles.items():
        if outcome := outcomes.get(f"{baseline}/{trained_on}"):
            rows.append(MatrixRow(title, [outcome["suites"][tested_on] for tested_on in suite_titles]))
    return Matrix(BUILTINS[baseline].title, list(suite_titles.values()), rows)


def _generator_matrix(estimator: str, aurocs: dict[str, Aurocs]) -> Matrix:
    """Return an embedding classifier's AUROC on each generator, after training on each."""

    def in_order(names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: (name.lower(), name))  # corpora differ in how they write one name

    columns = in_order({name for row in aurocs.values() for name in row})
    rows = [MatrixRow(name, [aurocs[name][column] for column in columns]) for name in in_order(aurocs)]
    return Matrix(BUILTINS[f"embedding-{estimator}"].title, columns, rows)


def _shift_table(study: Study, outcomes: dict[str, StepOutcome], source: str, source_title: str) -> ShiftTable | None:
    """Set each generator's distance from the source suite against the drop in AUROC on it, once both are known.

    The drop is from each baseline's own AUROC on the source suite, and is averaged over the baselines. Distances are
    in the space of the last baseline that has an encoder, or else in MiniLM's.
    """
    space, distances = "MiniLM", outcomes.get(EMBEDDINGS, {}).get("shift")
    trained = {}
    for name in study.baselines:
        outcome = outcomes.get(f"{name}/{source}", {})
        if "generators" in outcome:
            trained[name] = outcome
            if "shift" in outcome:
                space, distances = BUILTINS[name].title, outcome["shift"]
    if not (trained and distances):
        return None

    rows: list[ShiftRow] = []
    for generator, distance in distances.items():
        drop = fmean(
            _value(each["suites"][source]) - _value(each["generators"][generator]) for each in trained.values()
        )
        rows.append({"generator": generator, "drop": round(drop, 4), **distance})
    rows.sort(key=lambda row: row["wasserstein"])
    drops = [row["drop"] for row in rows]
    return ShiftTable(
        source=source_title,
        space=space,
        detectors=[BUILTINS[name].title for name in trained],
        rows=rows,
        spearman={key: correlation([row[key] for row in rows], drops) for key in DISTANCES},
    )


def _value(auroc: Interval | None) -> float:
    """Return the value of an AUROC that was measured on texts of both classes, and so is defined."""
    assert auroc is not None
    return auroc["value"]
