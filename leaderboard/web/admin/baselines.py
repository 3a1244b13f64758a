"""The admin's ways to run built-ins on a release."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.releases.models import Release
from leaderboard.studies.models import LEARNERS, USUAL_BASELINES, Study
from leaderboard.workflows import baselines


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


def context_for(request: HttpRequest) -> dict[str, Any]:
    """Return what the template admin/releases/baselines.html needs."""
    posted = request.POST if request.POST.get("action") == "endpoint" else None
    return {
        "builtins": baselines.LOCAL,
        "endpoint_form": EndpointForm(posted),
        "studied": USUAL_BASELINES,
        "learners": LEARNERS,
    }


def enter_chosen(request: HttpRequest, release: Release) -> str:
    """Queue the baselines that are ticked, and return the message to show."""
    queued, problems = baselines.enter_chosen(release, request.POST.getlist("baseline"))
    for problem in problems:
        messages.warning(request, f"Not entered. {problem}")
    return f"{queued} baselines are queued. Those that learn are trained on the public splits first."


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
