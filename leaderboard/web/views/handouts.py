"""Downloading the texts that a shared task hands out."""

from typing import cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import FileResponse, Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.releases import handouts
from leaderboard.releases.models import Release
from leaderboard.workflows import admission, handing_out


@login_required
def download(request: HttpRequest, name: str, split: str) -> HttpResponseBase:
    """Send a handout. A user who has yet to accept the task's rules is shown them first."""
    user, release = cast(User, request.user), handing_release(name, split)
    # The form holds the words that it showed, in case the organiser has changed them since.
    if request.POST.get("rules", "").split() == release.rules.split():
        admission.accept_rules(user, release)
    if admission.must_accept_rules(user, release):
        return render(request, "releases/handout_rules.html", {"release": release, "split": split})
    try:
        return handout_response(user, release, split)
    except InputError as error:
        messages.error(request, str(error))
        return redirect(release)


def handing_release(name: str, split: str) -> Release:
    """Return the release of this name if it hands out this split, or answer 404."""
    release = get_object_or_404(Release.public(), name=name)
    if split not in handouts.splits_of(release):
        raise Http404(f"{release} hands out no such texts.")
    return release


def handout_response(user: User, release: Release, split: str) -> FileResponse:
    """Send a handout, or raise an `InputError` if the user may not have it yet."""
    handing_out.check_may_download(user, release)
    file = handouts.file_of(release, split).open("rb")
    response = FileResponse(file, as_attachment=True, filename=f"{split}.jsonl", content_type="application/jsonl")
    response["Cache-Control"] = "private, no-store"
    return response
