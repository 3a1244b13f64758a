"""Submitting a detector, and following and managing one's submissions."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evaluator.errors import Failure, InputError
from evaluator.fixtures import EXAMPLES
from evaluator.hub import repos
from evaluator.metrics.names import METRICS, OVERALL
from evaluator.packages.languages import from_tags
from evaluator.release.exposure import seen_sources
from evaluator.scoring.check import INVERTED_ADVICE
from leaderboard.accounts.models import User
from leaderboard.accounts.rates import count_use
from leaderboard.jobs.status import status_of
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.results.finals import CONTENDING, final_runs, is_final
from leaderboard.results.models import Result
from leaderboard.submissions.models import Run, State, Submission, belongs_to
from leaderboard.web.forms.predictions import PredictionsForm
from leaderboard.web.forms.submissions import NO_SOURCE, CodeForm, ModelForm, SubmissionForm
from leaderboard.workflows import admission, handing_out, managing, quotas, submitting

RUNS_PER_PAGE = 50
FORMS: dict[str, type[SubmissionForm]] = {"model": ModelForm, "code": CodeForm, "predictions": PredictionsForm}


@login_required
def submit(request: HttpRequest, kind: str) -> HttpResponse:
    """Show the form for a model, code or a prediction file. When a valid one is sent, enter it and go to its page."""
    user = cast(User, request.user)
    make_form = partial(FORMS[kind], user, asks_to_replace=True)
    refusal, choices = None, admission.open_releases()
    if request.method == "POST":
        form = make_form(request.POST, request.FILES)
    else:
        named = request.GET.get("release") or (choices[0].name if choices and choices[0].is_task else "")
        # The page asks for itself again as these are filled in, to learn whether they replace a version.
        typed = {name: request.GET[name] for name in ("name", "team", "private") if name in request.GET}
        form = make_form(initial={"release": named} | _submitted_before(user, request.GET.get("again", "")) | typed)
    try:
        if form.is_bound:
            count_use(request, "attempts to submit", settings.ATTEMPTS_PER_HOUR)
        release = admission.release_to_enter(form["release"].value() or "")
        if not form.is_bound:
            quotas.check_quota(user, release=release)
        if kind == "code":
            submitting.check_sandbox()
        elif kind == "predictions":
            handing_out.check_takes_predictions(release)
        if form.is_valid():
            run, note = form.enter()
            if note:
                messages.info(request, note)
            is_own = managing.own_runs(user).filter(pk=run.pk).exists()  # someone else may have entered it first
            return redirect(run.submission if is_own else f"/entries/{run.pk}/")
    except InputError as error:
        refusal = str(error)
        if form.is_bound:  # keeps what was typed, without asking the Hub about it
            form = make_form(initial=request.POST.dict() | {"trained_on": request.POST.getlist("trained_on")})
    context = {"form": form, "kind": kind, "refusal": refusal, "release": form.venue, "examples": EXAMPLES}
    context |= {"has_teams": user.teams.exists(), "open_releases": choices, "replacement": form.replacement()}
    return render(request, "submissions/submit.html", context | _quota(user, form.venue))


@login_required
def training_data(request: HttpRequest) -> HttpResponse:
    """Render the form's sources and languages again, with those that the named repository's Hub card lists.

    Languages that the submitter typed are kept. Those from an earlier card are replaced.
    """
    form = ModelForm(cast(User, request.user), initial={"release": request.GET.get("release", "")})
    ticked = request.GET.getlist("trained_on")
    typed, card_languages = request.GET.get("languages", ""), ""
    with suppress(InputError, Failure):  # submitting will say what is wrong
        count_use(request, "look-ups", settings.ATTEMPTS_PER_HOUR)
        repo = repos.look_up(request.GET.get("model") or request.GET.get("repository", ""))
        card_languages = ", ".join(from_tags(repo.languages))
        if on_card := seen_sources(form.sources, repo.datasets):
            ticked = [name for name in ticked if name != NO_SOURCE] + on_card
    form.initial["trained_on"] = ticked
    form.initial["languages"] = card_languages if typed in ("", request.GET.get("card_languages")) else typed
    form.fields["languages"].widget.attrs["hx-swap-oob"] = "true"
    return render(request, "submissions/from_card.html", {"form": form, "card_languages": card_languages})


def example(request: HttpRequest, name: str) -> FileResponse:
    """Send the code of one of the example detectors."""
    if name not in EXAMPLES:
        raise Http404
    return FileResponse(EXAMPLES[name].open("rb"), content_type="text/plain; charset=utf-8")


@login_required
def index(request: HttpRequest) -> HttpResponse:
    """List the runs of the user's submissions and their teams', with each one's AUROC and rank."""
    page = Paginator(managing.own_runs(request.user), RUNS_PER_PAGE).get_page(request.GET.get("page"))
    ranked = [run for run in page if run.state == State.RANKED]  # a held run has figures too, which nobody may see yet
    figures = dict(Result.objects.filter(run__in=ranked, slice=OVERALL).values_list("run", "metrics"))
    unfinished_tasks = {run.release for run in page if run.release.is_task and not run.release.retired_at}
    finals = {pk for task in unfinished_tasks for pk in final_runs(task)}
    listed = {entry.id: entry for release in {run.release for run in page} for entry in ranking.board(release)}
    context = {
        "page": page,
        "finals": finals,
        "rows": [(run, figures.get(run.pk), listed.get(run.pk), _is_refused(run, listed)) for run in page],
        "working": any(run.is_working for run in page),
    }
    return render(request, "submissions/index.html", context | _quota(cast(User, request.user)))


@login_required
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a submission's run: its progress, its failure or its standing."""
    run = managing.run_of(request.user, pk, request.GET.get("run", ""))
    context = {
        "run": run,
        "submission": run.submission,
        "status": status_of(run) if run.is_working else None,
        "standing": ranking.standing_of(run) if run.state == State.RANKED else None,
        "is_own": managing.own_runs(request.user).filter(pk=run.pk).exists(),
        "replacement": managing.replacement_by(run),
        "is_final": is_final(run),
        "may_pick": run.release.phase == "open" and run.state in CONTENDING,
        "inverted_advice": INVERTED_ADVICE,
        "metrics": METRICS,
    }
    return render(request, "submissions/detail.html", context)


@require_POST
@login_required
def act(request: HttpRequest, pk: int, action: str) -> HttpResponse:
    """Confirm, cancel, publish, withdraw or pick a submission, and go back to its page."""
    run = managing.run_of(request.user, pk, request.GET.get("run", ""), to_change=True)
    try:
        managing.act(request.user, run, action)
    except InputError as error:
        messages.error(request, str(error))
    return redirect(f"{run.submission.get_absolute_url()}?run={run.pk}")


def _submitted_before(user: User, pk: str) -> dict[str, Any]:
    """Return the form's values for one of the user's submissions, so that a fix keeps its name, team and privacy."""
    if not pk.isdecimal():
        return {}
    return SubmissionForm.values_of(get_object_or_404(Submission.objects.filter(belongs_to(user)), pk=pk[:18]))


def _quota(user: User, release: Release | None = None) -> dict[str, Any]:
    """Return what the template submissions/quota.html needs."""
    daily, longer = quotas.quotas_of(release, owner=user)
    left = min(daily.left, longer.left)
    teams = {team: min(quota.left for quota in quotas.quotas_of(release, team=team)) for team in user.teams.all()}
    return {"left": left, "quota": longer, "left_by_team": teams}


def _is_refused(run: Run, listed: Collection[int]) -> bool:
    """Say whether a run was scored, but has no rank because it failed a test of integrity."""
    return run.state == State.RANKED and run.pk not in listed and bool(ranking.standing_of(run).refusals)
