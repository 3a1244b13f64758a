"""The page of a release's generalisation study."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from evaluator.release.roles import training_suites
from leaderboard.releases.models import Release
from leaderboard.studies.conclusions import carrying_over
from leaderboard.studies.models import Study
from leaderboard.studies.tables import DISTANCES, Distance, ShiftRow, tables_of, with_titles
from leaderboard.web.caching import cache_for_anonymous
from leaderboard.web.charts import graphs


@cache_for_anonymous
def generalisation(request: HttpRequest, name: str) -> HttpResponse:
    """Show how baselines trained on one suite or generator do on the others."""
    release = get_object_or_404(Release.public(), name=name)
    study = Study.objects.filter(release=release).first()
    tables = with_titles(tables_of(study), release.manifest) if study else None
    shift_graphs = []
    if tables and tables.shift:
        shift_graphs = [_shift_graph(tables.shift.rows, "kl"), _shift_graph(tables.shift.rows, "wasserstein")]
    context = {
        "release": release,
        "distances": DISTANCES,
        "study": tables,
        "between_suites": carrying_over(tables.domains, "suite") if tables else "",
        "between_generators": carrying_over(tables.generators, "generator") if tables else "",
        "graphs": shift_graphs,
        "chart_source": release.title,
        "matrix_source": f"{release.title}: AUROC when trained on each row's texts and tested on each column's",
        "can_train": bool(training_suites(release.manifest)),
    }
    return render(request, "studies/generalisation.html", context)


def _shift_graph(rows: list[ShiftRow], distance: Distance) -> graphs.Graph:
    """Plot each generator's drop in AUROC against one measure of its distance from the source suite."""
    points = [(row[distance], row["drop"]) for row in rows]
    return graphs.graph(
        f"{DISTANCES[distance]} shift against the drop in AUROC",
        "Each dot is a generator.",
        graphs.linear_axis(DISTANCES[distance], (x for x, _ in points)),
        graphs.linear_axis("Drop in AUROC", (y for _, y in points)),
        [graphs.Series("", points, style="dots", labels=[row["generator"] for row in rows])],
    )
