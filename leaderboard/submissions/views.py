from typing import cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evaluator.errors import InputError
from evaluator.metrics.names import METRICS, OVERALL
from evaluator.scoring.check import INVERTED_ADVICE
from fixtures import EXAMPLES
from leaderboard.accounts.models import User
from leaderboard.accounts.rates import count_use
from leaderboard.jobs.status import status_of
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.results.models import Result
from leaderboard.submissions import entering, managing
from leaderboard.submissions.forms import CodeForm, ModelForm
from leaderboard.submissions.models import State


@login_required
def submit(request: HttpRequest, kind: str) -> HttpResponse:
    user, form_class, refusal = cast(User, request.user), CodeForm if kind == "code" else ModelForm, None
    form = form_class(user, request.POST, request.FILES) if request.method == "POST" else form_class(user)
    try:
        if form.is_bound:
            count_use(request, "attempts to submit", settings.ATTEMPTS_PER_HOUR)
        else:
            entering.check_quota(user)
        if kind == "code":
            entering.check_sandbox()
        if form.is_valid():
            run, is_new = entering.enter(form.submission, form.spec)
            if not is_new:
                messages.info(
                    request, "The same detector has been submitted before, so this is its result. It cost no quota."
                )
            return redirect(
                run.submission if managing.own_runs(user).filter(pk=run.pk).exists() else f"/entries/{run.pk}/"
            )
    except InputError as error:
        refusal = str(error)
        form = form_class(user, initial=request.POST.dict())  # keeps what was typed, without asking the Hub about it
    context = {"form": form, "kind": kind, "refusal": refusal, "release": Release.current(), "examples": EXAMPLES}
    return render(request, "submissions/submit.html", context | {"has_teams": user.teams.exists()})


def example(request: HttpRequest, name: str) -> FileResponse:
    if name not in EXAMPLES:
        raise Http404
    return FileResponse(EXAMPLES[name].open("rb"), content_type="text/plain; charset=utf-8")


@login_required
def index(request: HttpRequest) -> HttpResponse:
    page = Paginator(managing.own_runs(request.user), 50).get_page(request.GET.get("page"))
    figures = dict(Result.objects.filter(run__in=list(page), slice=OVERALL).values_list("run", "metrics"))
    listed = {entry.id: entry for release in {run.release for run in page} for entry in ranking.board(release)}
    context = {
        "page": page,
        "rows": [(run, figures.get(run.pk), listed.get(run.pk)) for run in page],
        "working": any(run.is_working for run in page),
        "left": entering.quota_left(owner=cast(User, request.user)),
    }
    return render(request, "submissions/index.html", context)


@login_required
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    run = managing.run_of(request.user, pk, request.GET.get("run", ""))
    context = {
        "run": run,
        "submission": run.submission,
        "status": status_of(run) if run.is_working else None,
        "standing": ranking.standing_of(run) if run.state == State.RANKED else None,
        "inverted_advice": INVERTED_ADVICE,
        "metrics": METRICS,
    }
    return render(request, "submissions/detail.html", context)


@require_POST
@login_required
def act(request: HttpRequest, pk: int, action: str) -> HttpResponse:
    run = managing.run_of(request.user, pk, request.GET.get("run", ""), to_change=True)
    try:
        managing.act(request.user, run, action)
    except InputError as error:
        messages.error(request, str(error))
    return redirect(f"{run.submission.get_absolute_url()}?run={run.pk}")
