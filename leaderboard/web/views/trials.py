"""Try a text, where anyone can see what the board's detectors make of a text.

Sending the form always ends in a redirect, since no page here may be cached and a browser cannot go Back to a POST.
"""

from contextlib import suppress
from uuid import UUID

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from detectors.registry import BUILTINS
from evaluator.errors import InputError
from leaderboard.accounts.rates import TooOftenError, count_use
from leaderboard.queue.models import Queue, Worker
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.results.refusals import BLIND_BASELINES
from leaderboard.results.roster import Entry
from leaderboard.trials.drafts import Drafts, Fields
from leaderboard.trials.messages import send_trial
from leaderboard.trials.models import KEPT, WAIT, Trial
from leaderboard.trials.verdicts import MIN_WORDS
from leaderboard.web.forms.trials import MAX_WORDS, TrialForm
from leaderboard.web.trial_result import result_of

MAX_QUEUED = 10
MAX_PARAMETERS = 10**9
MAX_OFFERED = 60
# With fewer human dev texts than this, many lengths have too few for a verdict.
FEW_DEV_TEXTS = 150
COOKIE = "drafts_key"
MINUTES_KEPT = KEPT.seconds // 60


@never_cache
@sensitive_post_parameters()
def try_text(request: HttpRequest) -> HttpResponse:
    """Show the form with the reader's last text in it, or start a trial of a text."""
    release = Release.current()
    offered = _offered(release) if release else []
    drafts = _drafts(request)
    draft = drafts.latest()
    form = TrialForm(offered, request.POST if request.method == "POST" else None, draft)
    if form.is_valid():
        fields = Fields(text=form.cleaned_data["text"], detectors=form.cleaned_data["detectors"])
        try:
            return _keep(drafts, fields, _start(request, fields))
        except InputError as error:
            form.add_error(None, str(error))
    if form.is_bound:
        for errors in form.errors.values():
            messages.error(request, " ".join(map(str, errors)))
        with suppress(TooOftenError):  # past this limit nothing is stored, and the text goes back in the page itself
            count_use(request, "refused texts", settings.TRIALS_PER_HOUR)
            return _keep(drafts, form.as_sent(), trial=None)
    context = {
        "form": form,
        "release": release,
        "offered": offered,
        "has_few_dev_texts": release is not None and _human_dev_texts(release) < FEW_DEV_TEXTS,
        "has_draft": draft is not None,
        "min_words": MIN_WORDS,
        "max_words": MAX_WORDS,
        "minutes": MINUTES_KEPT,
    }
    return render(request, "trials/try.html", context, status=429 if form.is_bound else 200)


@never_cache
def result(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show a trial's answers so far, to the browser that sent its text and to no other."""
    trial = Trial.objects.filter(pk=pk).first()
    fields = _drafts(request).of(trial) if trial else None
    if trial is None or fields is None:
        return render(request, "trials/gone.html", {"minutes": MINUTES_KEPT}, status=404)
    context = {"trial": trial, "result": result_of(trial, fields["text"]), "minutes": MINUTES_KEPT}
    return render(request, "trials/result.html", context)


@require_POST
def delete(request: HttpRequest) -> HttpResponse:
    """Delete the reader's texts and results before their time."""
    _drafts(request).delete()
    messages.success(request, "Your texts and their results are deleted.")
    response = redirect("try")
    response.delete_cookie(COOKIE, path=reverse("try"))
    return response


def _offered(release: Release) -> list[Entry]:
    """Return the built-ins and public safetensors classifiers that read a text, and can while someone waits."""
    quick = {name for name, builtin in BUILTINS.items() if not (builtin.large or builtin.is_judge)}
    listed = release.runs.listed().filter(submission__needs_sandbox=False, submission__upload="")
    builtins = listed.filter(submission__builtin__in=quick.difference(BLIND_BASELINES))
    ids = set((builtins | listed.filter(submission__spec__kind="classifier")).values_list("pk", flat=True))
    entries = [entry for entry in ranking.board(release) if entry.id in ids]
    return [entry for entry in entries if (entry.parameters or 0) < MAX_PARAMETERS][:MAX_OFFERED]


def _human_dev_texts(release: Release) -> int:
    return sum(suite.texts["dev"]["human"] for suite in release.manifest.suites if suite.ranked)


def _start(request: HttpRequest, fields: Fields) -> Trial:
    """Send a text to a worker for trials, encrypted, or raise InputError if none can take it now."""
    if not Worker.alive(Queue.TRIALS).exists():
        raise InputError("No worker is taking texts just now. Try again later.")
    if Trial.queued().count() >= MAX_QUEUED:
        raise TooOftenError("Too many texts are waiting. Try again in a minute.")
    count_use(request, "texts", settings.TRIALS_PER_HOUR)
    trial = Trial.objects.create(runs=fields["detectors"], key=Fernet.generate_key().decode())
    encrypted = Fernet(trial.key).encrypt(fields["text"].encode()).decode()
    if not send_trial(str(trial.pk), encrypted, WAIT.total_seconds()):
        trial.delete()
        raise InputError("No worker could be reached. Try again later.")
    return trial


def _drafts(request: HttpRequest) -> Drafts:
    return Drafts(request.COOKIES.get(COOKIE, ""))


def _keep(drafts: Drafts, fields: Fields, trial: Trial | None) -> HttpResponse:
    """Store a draft, give its key to the browser until that closes, and lead on to the result or back to the form."""
    drafts.add(fields, trial)
    response = redirect("trial", trial.pk) if trial else redirect("try")
    response.set_cookie(
        COOKIE, drafts.secret, path=reverse("try"), secure=settings.SESSION_COOKIE_SECURE, httponly=True, samesite="Lax"
    )
    return response
