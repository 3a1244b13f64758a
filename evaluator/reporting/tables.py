"""A comparison as tables, which the terminal, LaTeX, Markdown and HTML each write in their own way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from evaluator.data.wording import natural_order
from evaluator.metrics.accusations import Count
from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.names import Metric
from evaluator.reporting.conclusions import percent
from evaluator.reporting.results import (
    RANKING_METRICS,
    Comparison,
    DetectorResult,
    Figures,
    SliceFigures,
    figure_of,
    metric_named,
)

# With more detectors than this, each is set against the next only.
MAX_DETECTORS_FOR_ALL_PAIRS = 5
CLASS_HEADINGS = {"human": "Human texts flagged", "machine": "Machine texts caught"}


@dataclass(frozen=True)
class Number:
    """A figure with its 95% interval. A share of texts is shown in percent, with the `count` that it comes from."""

    value: float
    low: float | None = None
    high: float | None = None
    is_percent: bool = False
    count: str = ""
    is_best: bool = False

    def text(self, value: float, decimals: int = 3) -> str:
        """Write its value, or an end of its interval."""
        return f"{100 * value:.1f}" if self.is_percent else f"{round(value, decimals) + 0.0:.{decimals}f}"

    @property
    def written(self) -> str:
        """Its value as a reader sees it, after any count."""
        value = self.text(self.value) + ("%" if self.is_percent else "")
        return f"{self.count} ({value})" if self.count else value

    @property
    def written_interval(self) -> str:
        if self.low is None or self.high is None:
            return ""
        return f"{self.text(self.low)} to {self.text(self.high)}{'%' if self.is_percent else ''}"


Cell = str | Number | None


@dataclass(frozen=True)
class Table:
    """Rows of cells under headings. The first `names` columns say what each row is."""

    title: str
    headings: list[str]
    rows: list[list[Cell]]
    names: int = 1

    @property
    def columns(self) -> list[tuple[str, bool]]:
        """Each heading, with whether its column holds figures."""
        return [
            (heading, any(isinstance(row[index], Number) for row in self.rows))
            for index, heading in enumerate(self.headings)
        ]

    def without_empty_columns(self) -> "Table":
        kept = [index for index in range(len(self.headings)) if any(row[index] is not None for row in self.rows)]
        return replace(
            self,
            headings=[self.headings[index] for index in kept],
            rows=[[row[index] for index in kept] for row in self.rows],
            names=sum(index < self.names for index in kept),
        )


def tables_of(comparison: Comparison) -> list[Table]:
    """Return every table that the data gives figures for, the most important first."""
    tables = [_metrics(comparison), _differences(comparison), _flagged(comparison), _safe(comparison)]
    for columns in comparison["by"]:
        tables += _breakdown(comparison, columns)
    tables = [table.without_empty_columns() for table in tables]
    return [table for table in tables if any(isinstance(cell, Number) for row in table.rows for cell in row)]


def slices_by(detector: DetectorResult, columns: list[str]) -> list[SliceFigures]:
    return [figures for figures in detector["slices"].values() if list(figures["values"]) == columns]


def heading_of(metric: Metric) -> str:
    return f"{metric.label} {'↑' if metric.higher_is_better else '↓'}"


def metric_cell(metric: Metric, figures: Figures) -> Number | None:
    return _number(figure_of(figures, metric))


def flagged_cell(class_name: Literal["human", "machine"], figures: Figures) -> Number | None:
    return _share(figures["flagged"][class_name]) if figures["flagged"] else None


def _number(figure: Interval | None) -> Number | None:
    return Number(figure["value"], figure["low"], figure["high"]) if figure else None


def _share(count: Count | None) -> Number | None:
    if not count:
        return None
    share = count["count"] / count["of"]
    return Number(share, count["low"], count["high"], is_percent=True, count=f"{count['count']:,} of {count['of']:,}")


def _with_best(cells: list[Number | None], *, higher_is_better: bool) -> list[Number | None]:
    """Mark the best of several figures, and any that equal it."""
    values = [cell.value for cell in cells if cell]
    if len(values) < 2:
        return cells
    best = max(values) if higher_is_better else min(values)
    return [cell and replace(cell, is_best=abs(cell.value - best) < 1e-12) for cell in cells]


def _metrics(comparison: Comparison) -> Table:
    detectors = comparison["detectors"] if comparison["human"] and comparison["machine"] else []
    columns = [
        _with_best([metric_cell(metric, each) for each in detectors], higher_is_better=metric.higher_is_better)
        for metric in RANKING_METRICS
    ]
    rows: list[list[Cell]] = [
        [_rank(detector) if len(detectors) > 1 else None, detector["name"], *cells]
        for detector, *cells in zip(detectors, *columns, strict=True)
    ]
    title = f"On {comparison['human']:,} human and {comparison['machine']:,} machine texts"
    return Table(title, ["Rank", "Detector", *map(heading_of, RANKING_METRICS)], rows, names=2)


def _rank(detector: DetectorResult) -> str | None:
    if detector["rank"] is None:
        return None
    best, worst = detector["rank_range"] or (0, 0)
    return f"{detector['rank']} ({best} to {worst})" if best != worst else str(detector["rank"])


def _differences(comparison: Comparison) -> Table:
    metric = metric_named(comparison["metric"])
    names = [detector["name"] for detector in comparison["detectors"]]
    rows: list[list[Cell]] = [
        [
            each["first"],
            each["second"],
            _number(figure_of(each, metric)),
            "yes" if each["verdict"] == "better" else "no",
        ]
        for each in comparison["differences"]
        if len(names) <= MAX_DETECTORS_FOR_ALL_PAIRS or names.index(each["second"]) == names.index(each["first"]) + 1
    ]
    return Table("Paired differences", ["Detector", "Against", f"Difference in {metric.label}", "Clear"], rows, names=2)


def _flagged(comparison: Comparison) -> Table:
    rows: list[list[Cell]] = []
    innocent_heading = ""
    for detector in comparison["detectors"]:
        innocent_cell = None
        if innocent := detector["innocent_share"]:
            innocent_cell = Number(innocent["value"], innocent["low"], innocent["high"], is_percent=True)
            innocent_heading = f"Accused who are innocent, if {percent(innocent['cheating_rate'])} cheat"
        if flagged := detector["flagged"]:
            counts = _share(flagged["human"]), _share(flagged["machine"])
            rows.append([detector["name"], f"{flagged['threshold']:.6g}", *counts, innocent_cell])
    return Table("Whom it flags", ["Detector", "Threshold", *CLASS_HEADINGS.values(), innocent_heading], rows)


def _safe(comparison: Comparison) -> Table:
    rows: list[list[Cell]] = []
    title = ""
    for detector in comparison["detectors"]:
        if safe := detector["safe_threshold"]:
            title = f"Thresholds that keep false accusations under {percent(safe['max_fpr'])}, with 95% confidence"
            if flagged := safe["flagged"]:
                rows.append(
                    [detector["name"], repr(flagged["threshold"]), _share(flagged["human"]), _share(flagged["machine"])]
                )
            else:
                rows.append([detector["name"], "none", None, None])
    return Table(title, ["Detector", "Threshold", *CLASS_HEADINGS.values()], rows)


def _breakdown(comparison: Comparison, columns: list[str]) -> Iterator[Table]:
    """Yield a breakdown's tables: of every figure for one detector, or of one figure each for several."""
    detectors, metric = comparison["detectors"], metric_named(comparison["metric"])
    by = f"by {' and '.join(columns)}"
    kinds: dict[str, Callable[[Figures], Number | None]] = {
        heading_of(metric): partial(metric_cell, metric),
        CLASS_HEADINGS["human"]: partial(flagged_cell, "human"),
        CLASS_HEADINGS["machine"]: partial(flagged_cell, "machine"),
    }
    if len(columns) == 2:
        for detector in detectors:
            for heading, cell_of in kinds.items():
                yield _matrix(f"{heading} of {detector['name']}, {by}", slices_by(detector, columns), cell_of)
    elif len(detectors) == 1:
        slices = slices_by(detectors[0], columns)
        metrics = RANKING_METRICS if comparison["human"] and comparison["machine"] else ()
        rows: list[list[Cell]] = [
            [*each["values"].values(), *(metric_cell(metric, each) for metric in metrics)]
            for each in slices
            if each["machine"]
        ]
        yield Table(f"Metrics {by}", [*columns, *map(heading_of, metrics)], rows, len(columns))
        rows = [
            [*each["values"].values(), flagged_cell("human", each), flagged_cell("machine", each)] for each in slices
        ]
        yield Table(f"Flagged {by}", [*columns, *CLASS_HEADINGS.values()], rows, len(columns))
    else:
        for heading, cell_of in kinds.items():
            rows = []
            for of_slice in zip(*(slices_by(detector, columns) for detector in detectors), strict=True):
                cells = list(map(cell_of, of_slice))
                if heading == heading_of(metric):  # flagging fewer, or catching more, is not better by itself
                    cells = _with_best(cells, higher_is_better=metric.higher_is_better)
                if any(cells):
                    rows.append([*of_slice[0]["values"].values(), *cells])
            yield Table(f"{heading} {by}", [*columns, *(each["name"] for each in detectors)], rows, len(columns))


def _matrix(title: str, slices: list[SliceFigures], cell_of: Callable[[Figures], Number | None]) -> Table:
    cells = {tuple(each["values"].values()): cell for each in slices if (cell := cell_of(each))}
    down, across = (sorted({values[side] for values in cells}, key=natural_order) for side in (0, 1))
    rows: list[list[Cell]] = [[first, *(cells.get((first, second)) for second in across)] for first in down]
    return Table(title, [next(iter(slices[0]["values"])), *across], rows)
