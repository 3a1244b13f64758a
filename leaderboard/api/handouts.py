"""Downloading the texts that a shared task hands out."""

from typing import cast

from django.http import FileResponse, HttpRequest
from ninja import Form, Router

from leaderboard.accounts.models import User
from leaderboard.api.submitting import TokenAuth
from leaderboard.web.views.handouts import handing_release, handout_response
from leaderboard.workflows import admission

router = Router(auth=TokenAuth())


@router.get("/{name}/texts/{split}")
def texts(request: HttpRequest, name: str, split: str) -> FileResponse:
    """A task's `test` or `dev` texts, without labels, as JSON Lines of `id` and `text`."""
    return handout_response(cast(User, request.user), handing_release(name, split), split)


@router.post("/{name}/texts/{split}")
def accept_rules_for_texts(
    request: HttpRequest, name: str, split: str, accept_rules: Form[bool] = False
) -> FileResponse:
    """The same texts. With `accept_rules`, the task's rules are accepted first."""
    user, release = cast(User, request.user), handing_release(name, split)
    if accept_rules:
        admission.accept_rules(user, release)
    return handout_response(user, release, split)
