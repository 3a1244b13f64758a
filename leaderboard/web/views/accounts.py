"""A user's settings: tokens, teams and e-mail, and exporting or deleting their account."""

from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from evaluator.errors import InputError
from leaderboard.accounts.adapter import INVITED_TO
from leaderboard.accounts.forms import DeleteAccountForm, TeamForm, TokenForm
from leaderboard.accounts.models import Team, Token, User
from leaderboard.accounts.rates import count_use
from leaderboard.workflows import deleting, exporting, teams

MAX_TOKENS, MAX_TEAMS = 20, 10
EXPORTS_PER_HOUR = 5


@never_cache
@login_required
def settings(request: HttpRequest) -> HttpResponse:
    """Show the user's settings, and take whichever of the page's three forms was sent."""
    user, action = cast(User, request.user), request.POST.get("action")
    token_form = TokenForm(user, request.POST if action == "token" else None)
    team_form = TeamForm(request.POST if action == "team" else None, instance=Team(founder=user), label_suffix="")
    secret = None
    if action == "mail":
        User.objects.filter(pk=user.pk).update(wants_mail="wants_mail" in request.POST)
        messages.success(request, "Saved.")
        return redirect("settings")
    if token_form.is_valid() and _has_room(token_form, user.tokens.count(), MAX_TOKENS, "tokens"):
        secret = Token.issue(user, token_form.cleaned_data["label"])
        token_form = TokenForm(user)
    if team_form.is_valid() and _has_room(team_form, user.teams.count(), MAX_TEAMS, "teams"):
        team_form.save().members.add(user)
        return redirect("settings")
    context = {
        "secret": secret,
        "token_form": token_form,
        "team_form": team_form,
        "teams": user.teams.prefetch_related("members"),
    }
    return render(request, "accounts/settings.html", context)


@require_POST
@login_required
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    """Delete one of the user's tokens."""
    get_object_or_404(cast(User, request.user).tokens, pk=pk).delete()
    messages.success(request, "The token is revoked.")
    return redirect("settings")


@never_cache
def join(request: HttpRequest, invitation: str) -> HttpResponse:
    """Show an invitation to a team or, on a POST, accept it. A stranger comes back to it after signing in or up."""
    request.session.pop(INVITED_TO, None)
    team = get_object_or_404(Team, invitation=invitation)
    if not request.user.is_authenticated:
        request.session[INVITED_TO] = request.path
        messages.info(request, f"Sign in, or sign up, to join {team}.")
        return redirect_to_login(request.path)
    if request.method != "POST":
        return render(request, "accounts/join.html", {"team": team})
    team.members.add(request.user)
    messages.success(request, f"You are a member of {team}.")
    return redirect("settings")


@require_POST
@login_required
def leave(request: HttpRequest, pk: int, member: int) -> HttpResponse:
    """Take a member out of a team: the user themselves, or anyone if the user is its founder.

    The last member's leaving ends the team, so they are asked first.
    """
    own_teams = cast(User, request.user).teams.all()
    if member != request.user.pk:
        own_teams = own_teams.filter(founder=request.user.pk)
    team = get_object_or_404(own_teams, pk=pk)
    leaving = get_object_or_404(team.members, pk=member)
    if team.members.count() == 1:
        try:
            teams.check_can_be_dissolved(team)
        except InputError as error:
            messages.error(request, str(error))
            return redirect("settings")
        if "dissolve" not in request.POST:
            return render(request, "accounts/dissolve.html", {"team": team})
    teams.remove_member(team, leaving)
    messages.success(request, f"{leaving} has left {team}.")
    return redirect("settings")


@require_POST
@login_required
def export(request: HttpRequest) -> HttpResponseBase:
    """Send the user's data."""
    try:
        return export_response(request)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("settings")


def export_response(request: HttpRequest) -> StreamingHttpResponse:
    """Return the zip of the request's user's data as a download. The API shares this."""
    count_use(request, "exports", EXPORTS_PER_HOUR)
    headers = {"Content-Disposition": 'attachment; filename="detectboard-account.zip"', "Cache-Control": "no-store"}
    pieces = exporting.export(cast(User, request.user))
    return StreamingHttpResponse(pieces, content_type="application/zip", headers=headers)


@never_cache
@sensitive_post_parameters("password")
@login_required
def delete(request: HttpRequest) -> HttpResponse:
    """Say what deleting the user's account would do and, given their password, do it."""
    user = cast(User, request.user)
    form = DeleteAccountForm(request, request.POST if request.method == "POST" else None)
    try:
        if form.is_valid():
            deleting.delete_user(user)
            logout(request)
            messages.success(request, "Your account is deleted.")
            return redirect("account_login")
    except InputError as error:
        form.add_error(None, str(error))
    return render(request, "accounts/delete.html", {"form": form, "loss": deleting.loss_of(user)})


def _has_room(form: forms.BaseForm, count: int, limit: int, what: str) -> bool:
    """Say whether the user may have one more of something. If not, the form gets an error."""
    if count >= limit:
        form.add_error(None, f"You can have at most {limit} {what}.")
    return count < limit
