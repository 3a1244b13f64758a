"""Exporting and deleting the token holder's account."""

from typing import cast

from django.http import HttpRequest, StreamingHttpResponse
from ninja import Field, Router, Schema, Status

from leaderboard.accounts.forms import DeleteAccountForm
from leaderboard.accounts.models import User
from leaderboard.api.submitting import TokenAuth, require_valid
from leaderboard.web.views.accounts import export_response
from leaderboard.workflows import deleting

router = Router(auth=TokenAuth())


class Password(Schema):
    """The account's password. A token alone cannot delete it."""

    password: str = Field(min_length=1)


@router.post("/export")
def export_account(request: HttpRequest) -> StreamingHttpResponse:
    """A zip of your details, your submissions with their results, and the files that you uploaded."""
    return export_response(request)


@router.post("/delete", response={204: None})
def delete_account(request: HttpRequest, confirmation: Password) -> Status[None]:
    """Delete your account and your own submissions, for good. Your teams keep theirs."""
    form = DeleteAccountForm(request, confirmation.dict())
    require_valid(form)
    deleting.delete_user(cast(User, request.user))
    return Status(204, None)
