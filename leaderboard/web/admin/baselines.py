"""The admin's ways to run built-ins on a release."""

from typing import Any, NamedTuple, cast

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.template.defaultfilters import pluralize

from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.releases.models import Release
from leaderboard.studies.models import LEARNERS, USUAL_BASELINES, Study
from leaderboard.submissions.models import State
from leaderboard.workflows import baseline_times, baselines
from leaderboard.workflows.runs import lifecycle


class EndpointForm(forms.Form):
    """Names a model behind an endpoint, and confirms that it may be sent the hidden text."""

    member = forms.ChoiceField(
        label="Prompting",
        choices=[(name, builtin.title.partition(", ")[2]) for name, builtin in baselines.ENDPOINTS.items()],
    )
    url = forms.CharField(
        label="Address", max_length=300, help_text="Ending in /v1. Workers read its key from DETECTBOARD_JUDGE_KEY."
    )
    model = forms.CharField(max_length=100, initial="gpt-4o-mini")
    understood = forms.BooleanField(
        label="Send every hidden text of this release to that address, and say so on its public card",
        label_suffix="",
        error_messages={"required": "Tick the box to confirm that hidden text may be sent."},
    )


class Offer(NamedTuple):
    """A baseline, or a set of them. `left` names those not entered yet, and `time` is for those alone."""

    key: str
    title: str
    description: str
    left: list[str]
    time: str


def about(seconds: float) -> str:
    """Give an estimate no more precisely than it deserves.

    >>> about(20), about(400), about(2000), about(20_000), about(400_000)
    ('under a minute', 'about 7 minutes', 'about 35 minutes', 'about 6 hours', 'about 5 days')
    """
    minutes = seconds / 60
    if minutes < 1.5:
        return "under a minute" if minutes < 1 else "about a minute"
    if minutes < 90:
        return f"about {round(minutes) if minutes < 15 else 5 * round(minutes / 5)} minutes"
    return f"about {minutes / 60:.0f} hours" if minutes < 48 * 60 else f"about {minutes / 1440:.0f} days"


def context_for(request: HttpRequest, release: Release) -> dict[str, Any]:
    """Return what the template admin/releases/baselines.html needs."""
    times = baseline_times.estimates(release)
    standing = release.runs.exclude(state__in=[State.FAILED, State.CANCELLED])
    entered = set(standing.values_list("submission__builtin", flat=True))

    def offer(key: str, title: str, description: str, members: list[str]) -> Offer:
        left = [name for name in members if name not in entered and baselines.can_run(name, release)]
        is_known = all(name in times for name in left)
        time = about(baseline_times.total_seconds(left, times)) if is_known else "needs a GPU"
        return Offer(key, title, description, [baselines.LOCAL[name].title for name in left], time)

    posted = request.POST if request.POST.get("action") == "endpoint" else None
    return {
        "sets": [offer(key, each.title, each.description, each.members) for key, each in baselines.SETS.items()],
        "builtins": [offer(name, each.title, each.description, [name]) for name, each in baselines.LOCAL.items()],
        "measured": sum(estimate.is_measured for estimate in times.values()),
        "may_cancel": baselines.unfinished(release).exists(),
        "endpoint_form": EndpointForm(posted),
        "studied": USUAL_BASELINES,
        "learners": LEARNERS,
    }


def enter_chosen(request: HttpRequest, release: Release) -> str:
    """Queue the set of baselines that was pressed, or else those that are ticked, and return the message to show."""
    pressed = baselines.SETS.get(request.POST.get("set", ""))
    if not (names := pressed.members if pressed else request.POST.getlist("baseline")):
        raise InputError("Tick at least one baseline.")
    queued, problems = baselines.enter_chosen(release, names)
    for problem in problems:
        messages.warning(request, f"Not entered. {problem}")
    return f"{queued} baseline{pluralize(queued, ' is,s are')} queued. Those that learn are trained first."


def cancel(request: HttpRequest, release: Release) -> str:
    """Cancel the baseline that was pressed, or else all that are unfinished, and return the message to show."""
    runs = [run for run in baselines.unfinished(release) if request.POST.get("run") in (None, str(run.pk))]
    if not (cancelled := sum(map(lifecycle.cancel, runs))):
        raise InputError("There is nothing left to cancel.")
    return f"{cancelled} baseline{pluralize(cancelled, ' is,s are')} cancelled."


def request_study(request: HttpRequest, release: Release) -> str:
    """Queue the generalisation study of the baselines that are ticked, and return the message to show."""
    Study.request(release, [name for name in LEARNERS if name in request.POST.getlist("learner")])
    return "The study is queued. Workers take its steps when no run is waiting."


def enter_endpoint(request: HttpRequest, release: Release) -> str:
    """Queue a model behind an endpoint, and return the message to show."""
    if not request.user.has_perm("releases.view_hidden_text"):
        raise PermissionDenied("Sending hidden text elsewhere needs the permission to view it.")
    form = EndpointForm(request.POST)
    if not form.is_valid():
        raise InputError("Nothing was sent. Correct the endpoint's form below.")
    data = form.cleaned_data
    run = baselines.enter_endpoint(release, data["member"], data["url"], data["model"], cast(User, request.user))
    return f"{run.submission} is queued. Once it passes the public check, cards will say that hidden text was sent."
