from collections.abc import Iterator
from typing import Any

from cryptography.fernet import Fernet
from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from detectors.registry import BUILTINS
from evaluator.errors import InputError
from evaluator.metrics.names import OVERALL
from evaluator.scoring.explaining import MEANINGS
from leaderboard.accounts.rates import TooOftenError, count_use
from leaderboard.queue.models import Queue, Worker
from leaderboard.releases.models import Release
from leaderboard.results import ranking
from leaderboard.results.roster import Entry
from leaderboard.submissions.models import Run
from leaderboard.trials.messages import send_trial
from leaderboard.trials.models import WAIT, Trial

MAX_CHARACTERS, MAX_DETECTORS, MAX_QUEUED = 3000, 3, 10
MAX_PARAMETERS = 10**9
OFFERED = 60
FEW_WORDS = 50


class TrialForm(forms.Form):
    text = forms.CharField(widget=forms.Textarea({"rows": 8, "maxlength": MAX_CHARACTERS}), label_suffix="")
    detectors = forms.TypedMultipleChoiceField(
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        label="Up to three detectors, best first",
        label_suffix="",
        error_messages={"required": "Pick at least one detector."},
    )
    trial = forms.UUIDField(required=False)

    def __init__(self, offered: list[Entry], data: Any) -> None:
        super().__init__(data, initial={"detectors": [entry.id for entry in offered[:2]]})
        field: Any = self.fields["detectors"]
        field.choices = [(entry.id, entry.name) for entry in offered]

    def clean_text(self) -> str:
        if len(text := self.cleaned_data["text"].replace("\r\n", "\n")) > MAX_CHARACTERS:
            raise forms.ValidationError(f"The text has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
        return text

    def clean_detectors(self) -> list[int]:
        if len(chosen := list(dict.fromkeys(self.cleaned_data["detectors"]))) > MAX_DETECTORS:
            raise forms.ValidationError("Pick at most three detectors.")
        return chosen


@never_cache
@sensitive_post_parameters()
def try_text(request: HttpRequest) -> HttpResponse:
    """The page sends the text back each time that it asks for news, since the server has not kept it."""
    release = Release.current()
    offered = _offered(release) if release else []
    form = TrialForm(offered, request.POST if request.method == "POST" else None)
    context, status = {"form": form, "offered": offered, "longest": MAX_CHARACTERS}, 200
    if form.is_valid():
        text = form.cleaned_data["text"]
        try:
            trial = (
                _asked_about(pk)
                if (pk := form.cleaned_data["trial"])
                else _start(request, text, form.cleaned_data["detectors"])
            )
        except InputError as error:
            form.add_error(None, str(error))
            status = 429 if isinstance(error, TooOftenError) else 200
        else:
            answers = list(_answers(trial, text, offered))
            context |= {"trial": trial, "text": text, "answers": answers, "short": len(text.split()) < FEW_WORDS}
    return render(request, "trials/try.html", context, status=status)


def _offered(release: Release) -> list[Entry]:
    """Built-ins and public safetensors classifiers that are small enough to answer while someone waits."""
    quick = [name for name, builtin in BUILTINS.items() if not (builtin.large or builtin.family == "LLM judge")]
    listed = release.runs.listed().filter(submission__needs_sandbox=False, submission__upload="")
    own = listed.filter(submission__builtin__in=quick) | listed.filter(submission__spec__kind="classifier")
    ids = set(own.values_list("pk", flat=True))
    return [e for e in ranking.board(release) if e.id in ids and (e.parameters or 0) < MAX_PARAMETERS][:OFFERED]


def _start(request: HttpRequest, text: str, runs: list[int]) -> Trial:
    if not Worker.alive(Queue.TRIALS).exists():
        raise InputError("No worker is taking texts just now. Try again later.")
    if Trial.queued().count() >= MAX_QUEUED:
        raise TooOftenError("Too many texts are waiting. Try again in a minute.")
    count_use(request, "texts", settings.TRIALS_PER_HOUR)
    trial = Trial.objects.create(runs=runs, key=Fernet.generate_key().decode())
    if not send_trial(str(trial.pk), Fernet(trial.key).encrypt(text.encode()).decode(), WAIT.total_seconds()):
        trial.delete()
        raise InputError("No worker could be reached. Try again later.")
    return trial


def _asked_about(pk: Any) -> Trial:
    if (trial := Trial.objects.filter(pk=pk).first()) is None:
        raise InputError("That result is no longer kept. Send the text again.")
    return trial


def _answers(trial: Trial, text: str, offered: list[Entry]) -> Iterator[dict[str, Any]]:
    entries = {e.id: e for e in ranking.with_details([e for e in offered if e.id in trial.runs], OVERALL)}
    thresholds = dict(Run.objects.filter(pk__in=entries).values_list("pk", "findings__threshold"))
    for position, run in enumerate(trial.runs):
        found = trial.answers[position] if position < len(trial.answers) else {}
        if run in entries and "score" in found:
            at, threshold = "half" if thresholds[run] is None else "dev", thresholds[run]
            found |= {
                "flagged": found["probability"] > 0.5 if threshold is None else found["score"] > threshold,
                "rates": (entries[run].details or {}).get(at),
                "meaning": MEANINGS[found["method"]],
                "pieces": list(_pieces(text, found["spans"])) if found["spans"] else [],
            }
        if run in entries:
            yield found | {"entry": entries[run]}


def _pieces(text: str, spans: list[list[Any]]) -> Iterator[tuple[str, float, int]]:
    """The whole text in order, each piece with its attribution and a strength from 0 to 3."""
    done = 0
    for start, end, attribution in spans:
        if end > done:  # several tokens can share one character
            yield text[done:start], 0, 0
            yield text[max(start, done) : end], attribution, sum(abs(attribution) >= step for step in (0.1, 0.3, 0.6))
            done = end
    yield text[done:], 0, 0
