"""The pages of private tests: the upload, its preview and progress, the result, and the texts that were flagged."""

from typing import Any, NamedTuple, cast
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from evaluator.errors import InputError
from evaluator.local.upload_records import PREVIEW, Preview
from evaluator.reporting import conclusions
from evaluator.reporting.results import Comparison, DetectorResult
from evaluator.reporting.tables import tables_of
from evaluator.scoring.explaining import Feature
from leaderboard.accounts.models import User
from leaderboard.accounts.rates import count_use
from leaderboard.private_tests import records
from leaderboard.private_tests.models import Kind, PrivateTest, Step
from leaderboard.private_tests.records import FlaggedText, OnTheBoard, Outcome, Plan
from leaderboard.queue.models import Worker
from leaderboard.submissions.models import Submission, belongs_to
from leaderboard.web.evidence import Evidence, evidence_of
from leaderboard.web.forms.previews import PreviewForm
from leaderboard.web.forms.private_tests import UploadForm
from leaderboard.workflows.private_tests import requests

TEXTS_PER_PAGE, SHOWN_FEATURES = 100, 6
EXPLANATIONS_PER_HOUR = 60
# The report is a page of its own, with inline styles and images, and no script.
REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


class Verdict(NamedTuple):
    """What the result's page says of one detector."""

    name: str
    findings: list[str]
    against_the_board: str
    entry: int | None
    flagged: int


@never_cache
def index(request: HttpRequest) -> HttpResponse:
    """Explain private tests, list the user's own, and take a new upload."""
    if not isinstance(user := request.user, User):
        return render(request, "private_tests/index.html")
    form = UploadForm(user, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        try:
            requests.count_reading(request)
            return redirect(form.create())
        except InputError as error:
            form.add_error(None, str(error))
    context = {
        "form": form,
        "tests": PrivateTest.of(user).select_related("team").prefetch_related("steps"),
        "has_teams": user.teams.exists(),
        "texts_left": requests.texts_left(user),
        "max_texts": settings.MAX_TEST_TEXTS,
        "megabytes": settings.MAX_TEST_BYTES / 1e6,
    }
    return render(request, "private_tests/index.html", context)


@never_cache
@login_required
def detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show a test as it stands: its progress, its preview, or its result."""
    test = requests.find(request.user, pk, to_change=request.method == "POST")
    if request.headers.get("HX-Request") and test.state not in ("reading", "scoring"):
        return HttpResponse(headers={"HX-Refresh": "true"})
    context = _about(request, test)
    if test.state == "preview":
        return _preview(request, test, context)
    if test.state == "done":
        return render(request, "private_tests/result.html", context | _result(test))
    steps = [step for step in test.steps.all() if step.kind == Kind.SCORE]
    return render(
        request, "private_tests/progress.html", context | {"steps": steps, "has_worker": Worker.alive().exists()}
    )


@never_cache
@login_required
def flagged(request: HttpRequest, pk: UUID, detector: int) -> HttpResponse:
    """List the texts that one detector flagged."""
    test = requests.find(request.user, pk)
    result, texts = _flagged_by(test, detector)
    page = Paginator(texts, TEXTS_PER_PAGE).get_page(request.GET.get("page"))
    context = {"result": result, "detector": detector, "page": page}
    return render(request, "private_tests/flagged.html", _about(request, test) | context)


@never_cache
@login_required
def text(request: HttpRequest, pk: UUID, detector: int, row: int) -> HttpResponse:
    """Show a flagged text and, once it has been asked for, the evidence for its score."""
    test = requests.find(request.user, pk, to_change=request.method == "POST")
    result, texts = _flagged_by(test, detector)
    if not (item := next((each for each in texts if each.row == row), None)):
        raise Http404
    steps = test.steps.filter(detector=result["name"])
    scoring = steps.filter(kind=Kind.SCORE).exclude(run=None).first()
    if request.method == "POST" and scoring:
        try:
            count_use(request, "requests for evidence", EXPLANATIONS_PER_HOUR)
            requests.explain(scoring, row)
        except InputError as error:
            messages.error(request, str(error))
        return redirect(request.path)
    whole = test.folder.text(row)
    explaining = steps.filter(kind=Kind.EXPLAIN, row=row).last()
    context = {"result": result, "detector": detector, "item": item, "text": whole, "can_explain": bool(scoring)}
    context |= {"explaining": explaining, "evidence": explaining and _evidence(explaining, whole)}
    return render(request, "private_tests/text.html", _about(request, test) | context)


@never_cache
@login_required
def download(request: HttpRequest, pk: UUID, name: str) -> HttpResponseBase:
    return stored_result(requests.find(request.user, pk), name)


@require_POST
@login_required
def delete(request: HttpRequest, pk: UUID) -> HttpResponse:
    requests.find(request.user, pk, to_change=True).delete()
    messages.info(request, "The test has been deleted, with its texts and results.")
    return redirect("tests")


@require_POST
@login_required
def consent(request: HttpRequest, pk: int) -> HttpResponse:
    """Let other users run one's own entry on their texts, or stop them."""
    submission = get_object_or_404(Submission.objects.filter(belongs_to(request.user)), pk=pk)
    submission.allows_private_tests = request.POST.get("allow") == "yes"
    submission.save(update_fields=["allows_private_tests"])
    return redirect(submission)


def stored_result(test: PrivateTest, name: str) -> FileResponse:
    """Answer with a finished test's printable report, or its table of scores."""
    if test.state != "done":
        raise Http404("The test has no result yet.")
    if name == records.SCORES:
        return FileResponse(test.folder.open(name), as_attachment=True, filename=name, content_type="text/csv")
    headers = {"Content-Security-Policy": REPORT_POLICY}
    return FileResponse(test.folder.open(name), filename=name, content_type="text/html; charset=utf-8", headers=headers)


def _about(request: HttpRequest, test: PrivateTest) -> dict[str, Any]:
    is_own = PrivateTest.of(request.user).filter(pk=test.pk).exists()
    return {"test": test, "is_own": is_own, "staff_views": requests.staff_views(test)}


def _preview(request: HttpRequest, test: PrivateTest, context: dict[str, Any]) -> HttpResponse:
    preview, plan = test.folder.record(PREVIEW, Preview), test.folder.record(records.PLAN, Plan)
    form = PreviewForm(preview, plan, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            requests.count_reading(request)
            requests.revise(test, form.plan(starts="start" in request.POST))
            return redirect(test)
        except InputError as error:
            form.add_error(None, str(error))
    context |= {"preview": preview, "form": form, "texts_left": requests.texts_left(test.owner)}
    return render(request, "private_tests/preview.html", context)


def _result(test: PrivateTest) -> dict[str, Any]:
    comparison: Comparison = test.folder.json(records.COMPARISON)
    outcome = test.folder.record(records.OUTCOME, Outcome)
    verdicts = []
    for result in comparison["detectors"]:
        board = outcome.board.get(result["name"])
        verdicts.append(
            Verdict(
                name=result["name"],
                findings=conclusions.findings(result),
                against_the_board=_against_the_board(result, board) if board and not result["no_verdict"] else "",
                entry=board.entry if board else None,
                flagged=len(outcome.flagged[result["name"]]),
            )
        )
    headline = conclusions.headline(comparison)
    return {"comparison": comparison, "headline": headline, "verdicts": verdicts, "tables": tables_of(comparison)}


def _against_the_board(result: DetectorResult, board: OnTheBoard) -> str:
    """Say how a detector's figures here differ from those on the public board."""
    sentences = []
    human = result["flagged"]["human"] if result["flagged"] else None
    if human and board.flagged is not None:
        here = _relation(board.flagged, human["low"], human["high"], "more", "fewer")
        share = conclusions.percent(board.flagged)
        sentences.append(f"On the public board it flags {share} of human texts, and here it flags {here}.")
    if (auroc := result["metrics"]["auroc"]) and board.auroc is not None:
        here = _relation(board.auroc, auroc["low"], auroc["high"], "higher", "lower")
        sentences.append(
            f"Its AUROC is {board.auroc:.3f} on the board, and {auroc['value']:.3f} here, which is {here}."
        )
    return " ".join(sentences)


def _relation(on_board: float, low: float | None, high: float | None, more: str, less: str) -> str:
    if low is None or high is None or low <= on_board <= high:
        return f"neither clearly {more} nor clearly {less}"
    return f"clearly {more if low > on_board else less}"


def _flagged_by(test: PrivateTest, detector: int) -> tuple[DetectorResult, list[FlaggedText]]:
    """Return the detector at a place in the result, counting from 1, with the texts that it flagged."""
    results = cast(Comparison, test.folder.json(records.COMPARISON))["detectors"] if test.state == "done" else []
    if not 1 <= detector <= len(results):
        raise Http404
    result = results[detector - 1]
    return result, test.folder.record(records.OUTCOME, Outcome).flagged[result["name"]]


def _evidence(step: Step, whole: str) -> Evidence | None:
    if not step.done or step.failed:
        return None
    stored = step.test.folder.json(records.evidence_name(step.pk))
    spans = [(token["start"], token["end"], round(token["attribution"], 2)) for token in stored["tokens"]]
    features = [Feature(**feature) for feature in stored["features"][:SHOWN_FEATURES]]
    return evidence_of(whole, stored["method"], spans, features)
