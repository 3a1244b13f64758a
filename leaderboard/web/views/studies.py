from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from leaderboard.releases.models import Release
from leaderboard.studies.models import Study
from leaderboard.studies.tables import DISTANCES, tables_of
from leaderboard.web.caching import shareable
from leaderboard.web.charts import graphs


@shareable
def generalisation(request: HttpRequest, name: str) -> HttpResponse:
    release = get_object_or_404(Release.public(), name=name)
    study = Study.objects.filter(release=release).first()
    context = {"release": release, "distances": DISTANCES, "study": study, **(tables_of(study) if study else {})}
    if shift := context.get("shift"):
        rows = shift["rows"]
        context["graphs"] = [
            graphs.graph(
                f"{DISTANCES[key]} shift against the drop in AUROC",
                "Each dot is a generator.",
                graphs.spanning(DISTANCES[key], (row[key] for row in rows)),
                graphs.spanning("Drop in AUROC", (row["drop"] for row in rows)),
                [graphs.Series("", [(r[key], r["drop"]) for r in rows], 0, "dots", [r["generator"] for r in rows])],
            )
            for key in ("kl", "wasserstein")
        ]
    return render(request, "studies/generalisation.html", context)
