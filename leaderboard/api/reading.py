"""The board, its entries and its releases. A token also shows its holder's private entries."""

from dataclasses import asdict
from typing import Literal

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router

from evaluator.errors import InputError
from evaluator.metrics.names import METRICS, OVERALL
from evaluator.records import Json
from evaluator.release.exposure import declarable_sources
from evaluator.release.limits import missing_figures
from leaderboard.api import schemas
from leaderboard.api.paging import PageQuery, page_of
from leaderboard.releases import handouts
from leaderboard.releases.audits import audit_of
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.models import Release
from leaderboard.results import citing, comparison, ranking
from leaderboard.results.accusations import COLUMNS
from leaderboard.results.history import history_of, newer_generators
from leaderboard.results.roster import Entry
from leaderboard.results.slices import slices_of
from leaderboard.studies.models import Study
from leaderboard.studies.tables import tables_of
from leaderboard.submissions.models import Run
from leaderboard.submissions.training_data import training_overlap_of
from leaderboard.web import exports
from leaderboard.web.caching import cache_for_anonymous
from leaderboard.web.lookups import entry_for
from leaderboard.web.selection import metric_of, select
from leaderboard.workflows.quotas import daily_limit

router = Router()


class BoardQuery(PageQuery):
    """The parameters that choose a view of a board, which are those of the board's page."""

    release: str | None = Field(None, description="The current one by default.")
    suite: str = OVERALL
    slice: str | None = Field(None, description="A facet and its value within the suite, such as domain/medicine.")
    language: str | None = Field(None, description="Picks the slice that is in this language, such as de.")
    sort: str | None = Field(None, description=", ".join(metric.key for metric in METRICS))
    q: str | None = Field(None, description="Words to find in the name, owner or team.")
    family: str | None = None
    size: str | None = Field(None, description="tiny, small, medium, large or unknown")
    licence: str | None = None
    made_for: str | None = Field(None, description="A language that entries declare, or unknown.")
    training: str | None = Field(None, description="unseen, seen or unknown: whether it trained on these sources.")
    versions: str | None = Field(None, description="latest or all")
    view: str | None = Field(None, description="ranking, accusations or plots")
    threshold: str | None = Field(None, description="dev or half, for an export of false accusations.")
    order: str | None = Field(None, description=f"The column that orders false accusations: {', '.join(COLUMNS)}.")


@router.get("/leaderboard", response=schemas.Leaderboard)
@cache_for_anonymous
def leaderboard(request: HttpRequest, query: Query[BoardQuery]) -> HttpResponse:
    """The ranked entries, best first. Without `page` or `page_size`, all of them."""
    selection = select(query.dict())
    if selection is None:
        empty = schemas.Leaderboard(
            release=None,
            suite=query.suite,
            slice="",
            sort=query.sort or "auroc",
            count=0,
            next=None,
            entries=[],
            unranked=[],
        )
        return JsonResponse(empty.dict())
    entries, next_address = selection.entries, None
    if selection.view == "accusations" and selection.order:
        entries = [row.entry for row in selection.rates]
    if query.page or query.page_size:
        page = page_of(request, len(entries), query)
        entries, next_address = entries[page.positions], page.next
    if selection.view == "accusations":
        entries = ranking.with_details(entries, selection.slice.key)
    # Validating a thousand entries against the schema would take longer than all the rest. A test does it instead.
    board = {
        "release": _release(selection.release).dict(),
        "suite": selection.slice.suite,
        "slice": selection.slice.key.partition("/")[2],
        "sort": selection.by.key,
        "count": len(selection.entries),
        "next": next_address,
        "entries": [_ranked_row(entry) for entry in entries],
        "unranked": [_unranked_row(entry).dict() for entry in selection.unranked],
    }
    return JsonResponse(board, json_dumps_params={"separators": (",", ":")})


@router.get("/leaderboard/export")
@cache_for_anonymous
def export(
    request: HttpRequest, query: Query[BoardQuery], format: Literal["csv", "json", "markdown", "latex"]
) -> HttpResponse:
    """A view of the whole board as a table."""
    selection = select(query.dict())
    if selection is None:
        raise InputError("No release is current.")
    return exports.download(selection, format)


@router.get("/entries/{int:id}", response=schemas.EntryReport)
def entry(request: HttpRequest, id: int) -> schemas.EntryReport:
    """Everything that the entry's page shows."""
    run = entry_for(request, id)
    assert run.findings is not None
    submission, overlap = run.submission, training_overlap_of(run)
    results = slices_of(run)
    return schemas.EntryReport(
        id=run.pk,
        name=submission.name,
        description=submission.description,
        training_data=submission.training_data,
        languages=run.languages,
        seen_suites=overlap.seen_suites,
        unseen_suites=overlap.unseen_suites,
        unseen_share=overlap.unseen_share,
        overruled_because=run.overruled_because,
        flag=submission.flag,
        release=run.release.name,
        audit=_audit(run.release),
        standing=schemas.Standing.from_orm(ranking.standing_of(run)),
        slices=[schemas.SliceResult.from_orm(result) for result in results.values()],
        history=[schemas.PastResult.from_orm(past) for past in history_of(run, Run.objects.entries(request.user))],
        newer_generators=[schemas.NewerGenerator.from_orm(each) for each in newer_generators(run, results)],
        findings=run.findings.to_json(),
        provenance=_provenance(run, run.findings.truncated_share),
        command=citing.command(run),
    )


@router.get("/compare", response=schemas.Comparison)
def compare(request: HttpRequest, entry: Query[list[int]], metric: str | None = None) -> schemas.Comparison:
    """Paired differences from the first of two to four entries, on every slice."""
    runs = comparison.chosen_runs(Run.objects.entries(request.user), entry)
    by = metric_of({"metric": metric}, "metric", comparison.default_metric(runs[0].release))
    slices = [schemas.ComparedSlice.from_orm(row) for row in comparison.compare(runs, by)]
    return schemas.Comparison(
        entries=[run.pk for run in runs], metric=by.key, audit=_audit(runs[0].release), slices=slices
    )


@router.get("/releases", response=schemas.Releases)
def releases(request: HttpRequest, query: Query[PageQuery]) -> schemas.Releases:
    """The published releases, latest first."""
    published = Release.public()
    count = published.count()
    page = page_of(request, count, query)
    return schemas.Releases(
        count=count, next=page.next, releases=[_release(each) for each in published[page.positions]]
    )


@router.get("/releases/{name}", response=schemas.ReleaseCard)
def release(request: HttpRequest, name: str) -> schemas.ReleaseCard:
    """A release's slices with their sizes, and its study of generalisation. A blind task lists no slices yet."""
    published = get_object_or_404(Release.public(), name=name)
    study = Study.objects.filter(release=published).first()
    slices = {} if published.awaits_reveal else catalogue_of(published)
    return schemas.ReleaseCard(
        **_release(published).dict(),
        description=published.manifest.description,
        state=published.state,
        sources=list(declarable_sources(published.manifest.sources)),
        handouts=handouts.splits_of(published),
        slices=[schemas.Slice.from_orm(info) for info in slices.values()],
        generalisation=asdict(tables_of(study)) if study else None,
    )


def _release(release: Release) -> schemas.Release:
    return schemas.Release(
        name=release.name,
        title=release.title,
        demo=release.manifest.demo,
        audit=_audit(release),
        suites=[suite.name for suite in release.suites],
        ranked_suites=[suite.name for suite in release.manifest.ranked_suites],
        languages=sorted({language for suite in release.suites for language in suite.languages}),
        missing_figures=missing_figures(release.manifest),
        grown_from=release.manifest.grown_from,
        task=_task(release) if release.is_task else None,
    )


def _audit(release: Release) -> schemas.Audit:
    return schemas.Audit.from_orm(audit_of(release))


def _task(task: Release) -> schemas.Task:
    return schemas.Task(
        opens_at=task.opens_at,
        closes_at=task.closes_at,
        rules=task.rules,
        blind=task.is_blind,
        finished=task.retired_at is not None,
        daily_quota=daily_limit(task),
        total_quota=task.total_quota,
    )


def _ranked_row(entry: Entry) -> Json:
    """Return an entry with the fields of `schemas.Entry`, without validating it."""
    row = entry._asdict()
    del row["submission"], row["refusals"]
    row["url"] = f"/entries/{entry.id}/"
    return row


def _unranked_row(entry: Entry) -> schemas.UnrankedEntry:
    return schemas.UnrankedEntry(
        id=entry.id,
        name=entry.name,
        owner=entry.owner,
        team=entry.team,
        refusals=entry.refusals,
        url=f"/entries/{entry.id}/",
    )


def _provenance(run: Run, truncated_share: float) -> Json:
    """Return a ranked run's provenance, with the two facts that are known only once it has been scored."""
    provenance = run.provenance.to_json()
    if run.is_tested:
        provenance["verified"] = True
    provenance["truncated_share"] = truncated_share if run.provenance.precision else None
    return provenance
