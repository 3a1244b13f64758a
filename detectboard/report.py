"""What `detectboard.evaluate` and `detectboard.compare` return."""

import copy
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evaluator.data.wording import some_of
from evaluator.errors import InputError
from evaluator.records import Json
from evaluator.reporting import conclusions
from evaluator.reporting.exports import export, records
from evaluator.reporting.results import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Report:
    """The figures of one or more detectors on one set of texts. A notebook shows its conclusion and tables."""

    def __init__(self, comparison: Comparison, json_value: Json, source: str) -> None:
        self._comparison, self._json, self._source = comparison, json_value, source

    @property
    def warnings(self) -> list[str]:
        """Whatever you should know before relying on the figures."""
        return list(self._comparison["warnings"])

    def to_dict(self) -> Json:
        """Return what the command prints with --json."""
        return copy.deepcopy(self._json)

    def to_records(self) -> list[dict[str, str | float | None]]:
        """Return a flat record for each detector on all the texts, and on each slice."""
        return list(records(self._comparison))

    def to_frame(self) -> Any:
        """Return `to_records` as a pandas frame. It needs pandas to be installed."""
        import pandas

        return pandas.DataFrame(self.to_records())

    def to_polars(self) -> Any:
        """Return `to_records` as a Polars frame. It needs Polars to be installed."""
        import polars

        return polars.DataFrame(self.to_records(), infer_schema_length=None)

    def to_latex(self) -> str:
        """Return the tables for a paper. They need the packages booktabs, graphicx and siunitx."""
        return export(self._comparison, "latex")

    def to_markdown(self) -> str:
        return export(self._comparison, "markdown")

    def to_csv(self) -> str:
        return export(self._comparison, "csv")

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the self-contained, printable report, and write it to `path` if that is given."""
        from evaluator.reporting.document import as_page

        page = as_page(self._comparison, self._source)
        if path:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def figures(self) -> dict[str, Figure]:
        """Draw every Matplotlib figure that the data allows, by name, the most important first."""
        from evaluator.reporting.figures import charts_of

        return {chart.name: chart.figure for chart in charts_of(self._comparison)}

    def plot(self, name: str | None = None) -> Figure:
        """Return one of the `figures`: by default the ROC curves or, for human texts alone, the shares flagged."""
        figures = self.figures()
        if not figures:
            raise InputError("There is nothing to plot: these scores flag nothing without a threshold.")
        if name is not None and name not in figures:
            raise InputError(f"There is no figure called {name!r:.60}. There are: {some_of(list(figures), 30)}.")
        return figures[name or next(iter(figures))]

    def __repr__(self) -> str:
        comparison = self._comparison
        findings = (" ".join(conclusions.findings(detector)) for detector in comparison["detectors"])
        warnings = (f"Warning: {warning}" for warning in comparison["warnings"])
        return "\n".join(filter(None, [conclusions.headline(comparison), *findings, *warnings]))

    def _repr_html_(self) -> str:
        from evaluator.reporting.document import as_fragment

        return as_fragment(self._comparison)
