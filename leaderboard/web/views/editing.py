"""The page that renames or describes a submission, or moves it to a team."""

from typing import cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.web.forms.editing import EditForm
from leaderboard.workflows import editing


@login_required
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    """Show the form or, on a POST, save it and go back to the submission."""
    user = cast(User, request.user)
    submission = editing.editable(user, pk)
    form = EditForm(user, submission, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            editing.edit(user, pk, **form.cleaned_data)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "Saved.")
            return redirect(submission)
    return render(request, "submissions/edit.html", {"form": form, "submission": submission})
