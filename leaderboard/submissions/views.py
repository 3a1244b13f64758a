from typing import cast

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evaluator.errors import InputError
from evaluator.metrics.names import METRICS
from evaluator.scoring.check import INVERTED_ADVICE
from fixtures import EXAMPLES
from leaderboard.accounts.models import User
from leaderboard.jobs import runs
from leaderboard.jobs.status import status_of
from leaderboard.releases.models import Release
from leaderboard.results.ranking import standing_of
from leaderboard.submissions import entering
from leaderboard.submissions.forms import CodeForm, ModelForm
from leaderboard.submissions.models import Run, State, Submission


@login_required
def submit(request: HttpRequest, kind: str) -> HttpResponse:
    user, form_class, refusal = cast(User, request.user), CodeForm if kind == "code" else ModelForm, None
    form = form_class(request.POST, request.FILES) if request.method == "POST" else form_class()
    try:
        entering.check_quota(user)
        if kind == "code":
            entering.check_sandbox()
        if form.is_valid():
            form.submission.owner = user
            entering.enter(form.submission, form.spec)
            return redirect(form.submission)
    except InputError as error:
        refusal = str(error)
        form = form_class(initial=request.POST.dict())  # keeps what was typed, without asking the Hub about it
    context = {"form": form, "kind": kind, "refusal": refusal, "release": Release.current(), "examples": EXAMPLES}
    return render(request, "submissions/submit.html", context)


def example(request: HttpRequest, name: str) -> FileResponse:
    if name not in EXAMPLES:
        raise Http404
    return FileResponse(EXAMPLES[name].open("rb"), content_type="text/plain; charset=utf-8")


@login_required
def index(request: HttpRequest) -> HttpResponse:
    own = Run.objects.filter(submission__owner=cast(User, request.user)).select_related("submission", "release")
    page = Paginator(own.defer("log", "staff_log"), 50).get_page(request.GET.get("page"))
    return render(request, "submissions/index.html", {"page": page})


@login_required
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    run = _own_run(request, pk)
    context = {
        "run": run,
        "submission": run.submission,
        "status": status_of(run) if run.is_working else None,
        "standing": standing_of(run) if run.state == State.RANKED else None,
        "inverted_advice": INVERTED_ADVICE,
        "metrics": METRICS,
    }
    return render(request, "submissions/detail.html", context)


@require_POST
@login_required
def confirm(request: HttpRequest, pk: int) -> HttpResponse:
    runs.confirm(run := _own_run(request, pk))
    return redirect(f"{run.submission.get_absolute_url()}?run={run.pk}")


@require_POST
@login_required
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    runs.cancel(run := _own_run(request, pk))
    return redirect(f"{run.submission.get_absolute_url()}?run={run.pk}")


def _own_run(request: HttpRequest, pk: int) -> Run:
    """The run that the URL names, or else the submission's latest. Only its owner and staff learn that it exists."""
    visible = Submission.objects.all()
    if not request.user.has_perm("submissions.view_submission"):
        visible = visible.filter(owner=cast(User, request.user))
    found = get_object_or_404(visible, pk=pk).runs.select_related("release")
    if (wanted := request.GET.get("run", "")).isdecimal():
        found = found.filter(pk=wanted[:18])
    return get_object_or_404(found[:1])
