"""A comparison as HTML: one file that needs nothing else, or a fragment for a notebook."""

from base64 import b64encode
from functools import cache
from importlib.metadata import version

import jinja2

from evaluator.reporting import conclusions
from evaluator.reporting.results import RANKING_METRICS, Comparison
from evaluator.reporting.tables import Number, tables_of

# A printed report names at most this many flagged texts for each detector. The JSON has them all.
MAX_IDS = 2000


def as_page(comparison: Comparison, source: str) -> str:
    """Return the whole report, with its figures. `source` says what the data was."""
    from evaluator.reporting.figures import as_bytes, charts_of  # matplotlib is slow to import

    images = [(chart.caption, b64encode(as_bytes(chart.figure, "svg")).decode()) for chart in charts_of(comparison)]
    return _render("report.html", comparison, source=source, images=images, version=version("detectboard"))


def as_fragment(comparison: Comparison) -> str:
    """Return the conclusion and the tables."""
    return _render("summary.html", comparison)


def _render(template: str, comparison: Comparison, **context: object) -> str:
    return (
        _templates()
        .get_template(template)
        .render(
            comparison=comparison,
            headline=conclusions.headline(comparison),
            findings={
                each["name"]: sentences for each in comparison["detectors"] if (sentences := conclusions.findings(each))
            },
            tables=tables_of(comparison),
            metrics=RANKING_METRICS,
            max_ids=MAX_IDS,
            **context,
        )
    )


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evaluator.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["figure"] = lambda cell: isinstance(cell, Number)
    environment.filters["thousands"] = "{:,}".format
    return environment
