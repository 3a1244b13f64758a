"""The board, its entries and its releases. A token also shows its holder's private entries."""

from typing import Any, Literal

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router

from evaluator.errors import InputError
from evaluator.metrics.names import METRICS, OVERALL
from evaluator.records import Json
from evaluator.release.exposure import declarable_sources
from leaderboard.api import schemas
from leaderboard.api.paging import PageQuery, page_of
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.models import Release
from leaderboard.results import citing, comparison, ranking
from leaderboard.studies.models import Study
from leaderboard.studies.tables import tables_of
from leaderboard.submissions.models import Run
from leaderboard.submissions.training_data import seen_on
from leaderboard.web import exports
from leaderboard.web.caching import shareable
from leaderboard.web.selection import metric_of, select
from leaderboard.web.views.entry import entry_for, slices_of

router = Router()


class BoardQuery(PageQuery):
    release: str | None = Field(None, description="The current one by default.")
    suite: str = OVERALL
    slice: str | None = Field(None, description="A facet and its value within the suite, such as domain/medicine.")
    sort: str | None = Field(None, description=", ".join(metric.key for metric in METRICS))
    q: str | None = Field(None, description="Words to find in the name, owner or team.")
    family: str | None = None
    size: str | None = Field(None, description="tiny, small, medium, large or unknown")
    licence: str | None = None
    training: str | None = Field(None, description="unseen, seen or unknown: whether it trained on these sources.")
    versions: str | None = Field(None, description="latest or all")
    view: str | None = Field(None, description="ranking, accusations or plots")
    threshold: str | None = Field(None, description="dev or half, for an export of false accusations.")


@router.get("/leaderboard", response=schemas.Leaderboard)
@shareable
def leaderboard(request: HttpRequest, query: Query[BoardQuery]) -> HttpResponse:
    """The ranked entries, best first. Without `page` or `page_size`, all of them."""
    if (selection := select(query.dict())) is None:
        empty: dict[str, Any] = {"release": None, "suite": query.suite, "slice": "", "sort": query.sort or "auroc"}
        return JsonResponse(empty | {"count": 0, "next": None, "entries": [], "unranked": []})
    entries, paging = selection.entries, {"count": len(selection.entries), "next": None}
    if query.page or query.page_size:
        entries, paging = page_of(request, entries, query)
    if selection.view == "accusations":
        entries = ranking.with_details(entries, selection.part["key"])
    # Validating a thousand entries against the schema would take longer than all the rest. A test does it instead.
    rows = [entry._asdict() | {"url": f"/entries/{entry.id}/"} for entry in entries]
    for row in rows:
        del row["submission"], row["refusals"]
    unranked = [
        {name: getattr(entry, name) for name in ("id", "name", "owner", "team", "refusals")}
        | {"url": f"/entries/{entry.id}/"}
        for entry in selection.unranked
    ]
    chosen = {"suite": selection.part["suite"], "slice": query.slice or "", "sort": selection.by.key}
    return JsonResponse(
        {"release": _release(selection.release), **chosen, **paging, "entries": rows, "unranked": unranked},
        json_dumps_params={"separators": (",", ":")},
    )


@router.get("/leaderboard/export")
@shareable
def export(request: HttpRequest, query: Query[BoardQuery], format: Literal["csv", "json", "markdown", "latex"]) -> Any:
    """A view of the whole board as a table."""
    if (selection := select(query.dict())) is None:
        raise InputError("No release is current.")
    return exports.download(selection, format)


@router.get("/entries/{int:id}", response=schemas.EntryReport)
def entry(request: HttpRequest, id: int) -> dict[str, Any]:
    """Everything that the entry's page shows."""
    run = entry_for(request, id)
    return {name: getattr(run.submission, name) for name in ("name", "description", "training_data", "flag")} | {
        "id": run.pk,
        "release": run.release.name,
        **seen_on(run)._asdict(),
        "overruled_because": run.overruled_because,
        "standing": ranking.standing_of(run)._asdict(),
        "slices": list(slices_of(run).values()),
        "findings": run.findings and run.findings.to_json(),
        "provenance": _provenance(run),
        "command": citing.command(run),
    }


@router.get("/compare", response=schemas.Comparison)
def compare(request: HttpRequest, entry: Query[list[int]], metric: str = "auroc") -> dict[str, Any]:
    """Paired differences from the first of two to four entries, on every slice."""
    runs = comparison.chosen_runs(Run.objects.entries(request.user), entry)
    by = metric_of({"metric": metric}, "metric")
    return {"entries": [run.pk for run in runs], "metric": by.key, "slices": comparison.compare(runs, by)}


@router.get("/releases", response=schemas.Releases)
def releases(request: HttpRequest, query: Query[PageQuery]) -> dict[str, Any]:
    """The published releases, latest first."""
    found, paging = page_of(request, Release.public(), query)
    return paging | {"releases": list(map(_release, found))}


@router.get("/releases/{name}", response=schemas.ReleaseCard)
def release(request: HttpRequest, name: str) -> dict[str, Any]:
    """A release's slices with their sizes, and its study of generalisation."""
    found = get_object_or_404(Release.public(), name=name)
    study = Study.objects.filter(release=found).first()
    return _release(found) | {
        "description": found.manifest.description,
        "state": found.state,
        "sources": list(declarable_sources(found.manifest.sources)),
        "slices": list(catalogue_of(found).values()),
        "generalisation": tables_of(study) if study else None,
    }


def _release(release: Release) -> dict[str, Any]:
    suites = [suite.name for suite in release.suites]
    return {"name": release.name, "title": release.title, "demo": release.manifest.demo, "suites": suites}


def _provenance(run: Run) -> Json:
    """Return a ranked run's provenance, with the two facts that are known only once it has been scored."""
    provenance = run.provenance.to_json()
    if run.is_tested:
        provenance["verified"] = True
    provenance["truncated_share"] = run.findings.truncated_share if run.findings and run.provenance.precision else None
    return provenance
