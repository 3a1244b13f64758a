"""Version 1 of the API."""

from typing import Any, Literal

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from ninja import NinjaAPI, Schema

from evaluator.metrics.names import METRICS, OVERALL
from leaderboard.results import ranking
from leaderboard.results.selection import select

api = NinjaAPI(title="Detectboard", version="1", urls_namespace="api")


class Figure(Schema):
    """A metric with its 95% interval."""

    value: float
    low: float | None
    high: float | None


class Metrics(Schema):
    auroc: Figure | None
    auprc: Figure | None
    eer: Figure | None
    brier: Figure | None
    fpr_at_95_tpr: Figure | None


class Entry(Schema):
    rank: int | None
    previous_rank: int | None
    id: int
    name: str
    owner: str | None
    kind: Literal["baseline", "weights", "code"]
    calibrated: bool
    metrics: Metrics
    url: str


class Release(Schema):
    name: str
    title: str
    demo: bool
    suites: list[str]


class Leaderboard(Schema):
    release: Release | None
    suite: str
    sort: str
    entries: list[Entry]


@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: Exception) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=404)


@api.get("/leaderboard", response=Leaderboard)
def leaderboard(
    request: HttpRequest, release: str | None = None, suite: str = OVERALL, sort: str | None = None
) -> dict[str, Any]:
    """The ranked entries of a release (by default the current one), overall or on one suite, best first."""
    if (selection := select(release, suite, sort)) is None:
        return {"release": None, "suite": suite, "sort": sort or METRICS[0].key, "entries": []}
    chosen = selection.release
    return {
        "release": chosen.manifest | {"suites": [suite["name"] for suite in chosen.suites]},
        "suite": selection.suite,
        "sort": selection.by.key,
        "entries": [e._asdict() | {"url": reverse("entry", args=[e.id])} for e in ranking.board_with_moves(*selection)],
    }
