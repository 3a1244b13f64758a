"""The Try a text page, on which anyone can see what the board's detectors make of a text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast
from uuid import UUID

from cryptography.fernet import Fernet
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from detectors.registry import BUILTINS
from evaluator.data.language import ENGLISH
from evaluator.data.prose import count_words
from evaluator.errors import InputError
from evaluator.metrics.names import OVERALL
from evaluator.metrics.operating import AtThreshold
from evaluator.packages.languages import no_verdict
from evaluator.reporting.findings import Findings
from evaluator.scoring.explaining import MEANINGS, Feature
from leaderboard.accounts.rates import TooOftenError, count_use
from leaderboard.queue.models import Queue, Worker
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.results.roster import Entry
from leaderboard.submissions.models import Run
from leaderboard.trials.messages import send_trial
from leaderboard.trials.models import WAIT, Trial
from leaderboard.web.evidence import Piece, pieces_of
from leaderboard.web.forms.trials import MAX_CHARACTERS, TrialForm

MAX_QUEUED = 10
MAX_PARAMETERS = 10**9
MAX_OFFERED = 60
FEW_WORDS = 50


class Answer(NamedTuple):
    """What one detector made of the text. While it is waited for, it has none of `failed`, `no_verdict` and `is_ready`.

    `flagged` is None if the detector has no threshold. `rates` are those of its threshold on the board, in the text's
    `language`, and `meaning` says what its `pieces` or `features` show.
    """

    entry: Entry
    failed: str = ""
    no_verdict: str = ""
    is_ready: bool = False
    language: str = ""
    probability: float | None = None
    flagged: bool | None = None
    rates: AtThreshold | None = None
    meaning: str = ""
    pieces: Sequence[Piece] = ()
    features: Sequence[Feature] = ()


@never_cache
@sensitive_post_parameters()
def try_text(request: HttpRequest) -> HttpResponse:
    """Start a trial of a text, or show the answers so far of one that has been started.

    The page sends the text back each time that it asks for news, since the server has not kept it.
    """
    release = Release.current()
    offered = _offered(release) if release else []
    form = TrialForm(offered, request.POST if request.method == "POST" else None)
    context = {"form": form, "offered": offered, "longest": MAX_CHARACTERS}
    status = 200
    if form.is_valid():
        text, started = form.cleaned_data["text"], form.cleaned_data["trial"]
        try:
            trial = _asked_about(started) if started else _start(request, text, form.cleaned_data["detectors"])
        except InputError as error:
            form.add_error(None, str(error))
            status = 429 if isinstance(error, TooOftenError) else 200
        else:
            answers = list(_answers(trial, text, offered))
            context |= {"trial": trial, "text": text, "answers": answers, "short": count_words(text) < FEW_WORDS}
    return render(request, "trials/try.html", context, status=status)


def _offered(release: Release) -> list[Entry]:
    """Return the built-ins and public safetensors classifiers that are small enough to answer while someone waits."""
    quick = [name for name, builtin in BUILTINS.items() if not (builtin.large or builtin.is_judge)]
    listed = release.runs.listed().filter(submission__needs_sandbox=False, submission__upload="")
    eligible = listed.filter(submission__builtin__in=quick) | listed.filter(submission__spec__kind="classifier")
    ids = set(eligible.values_list("pk", flat=True))
    entries = [entry for entry in ranking.board(release) if entry.id in ids]
    return [entry for entry in entries if (entry.parameters or 0) < MAX_PARAMETERS][:MAX_OFFERED]


def _start(request: HttpRequest, text: str, runs: list[int]) -> Trial:
    """Send a text to a worker for trials, encrypted, or raise InputError if none can take it now."""
    if not Worker.alive(Queue.TRIALS).exists():
        raise InputError("No worker is taking texts just now. Try again later.")
    if Trial.queued().count() >= MAX_QUEUED:
        raise TooOftenError("Too many texts are waiting. Try again in a minute.")
    count_use(request, "texts", settings.TRIALS_PER_HOUR)
    trial = Trial.objects.create(runs=runs, key=Fernet.generate_key().decode())
    encrypted = Fernet(trial.key).encrypt(text.encode()).decode()
    if not send_trial(str(trial.pk), encrypted, WAIT.total_seconds()):
        trial.delete()
        raise InputError("No worker could be reached. Try again later.")
    return trial


def _asked_about(pk: UUID) -> Trial:
    if (trial := Trial.objects.filter(pk=pk).first()) is None:
        raise InputError("That result is no longer kept. Send the text again.")
    return trial


def _answers(trial: Trial, text: str, offered: list[Entry]) -> Iterator[Answer]:
    """Yield an answer for each of a trial's detectors that is still offered, from what the worker has stored so far."""
    chosen = ranking.with_details([entry for entry in offered if entry.id in trial.runs], OVERALL)
    entries = {entry.id: entry for entry in chosen}
    findings = dict(Run.objects.filter(pk__in=entries).values_list("pk", "findings"))
    for position, run in enumerate(trial.runs):
        if run not in entries:
            continue
        entry = entries[run]
        stored = trial.answers[position] if position < len(trial.answers) else {}
        language = stored.get("language", "")
        if "score" not in stored:
            declined = no_verdict(entry.languages, language) if language else ""
            yield Answer(entry, failed=stored.get("failed", ""), no_verdict=declined)
            continue
        assert entry.details is not None
        threshold, probability = cast(Findings, findings[run]).threshold_for(language), stored["probability"]
        if threshold is not None:
            flagged, rates = stored["score"] > threshold, entry.details["dev"]
        else:
            flagged, rates = None if probability is None else probability > 0.5, entry.details["half"]
        yield Answer(
            entry,
            is_ready=True,
            language=language,
            probability=probability,
            flagged=flagged,
            rates=_in_language(rates, language),
            meaning=MEANINGS[stored["method"]],
            pieces=list(pieces_of(text, stored["spans"])) if stored["spans"] else [],
            features=[Feature(**feature) for feature in stored["features"]],
        )


def _in_language(rates: AtThreshold | None, language: str) -> AtThreshold | None:
    """Return the rates that speak for a text's language, if the board has any. Unstated text is taken as English."""
    if rates is None or not language:
        return rates
    by_language = rates.get("languages", {})
    return by_language.get(language) or (rates if language == ENGLISH and not by_language else None)
