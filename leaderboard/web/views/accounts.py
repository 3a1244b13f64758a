"""A user's settings: tokens, teams and e-mail."""

from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from leaderboard.accounts.forms import TeamForm, TokenForm
from leaderboard.accounts.models import Team, Token, User, new_invitation

MAX_TOKENS, MAX_TEAMS = 20, 10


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


@login_required
def join(request: HttpRequest, invitation: str) -> HttpResponse:
    """Show an invitation to a team or, on a POST, accept it."""
    team = get_object_or_404(Team, invitation=invitation)
    if request.method != "POST":
        return render(request, "accounts/join.html", {"team": team})
    team.members.add(cast(User, request.user))
    messages.success(request, f"You are a member of {team}.")
    return redirect("settings")


@require_POST
@login_required
def leave(request: HttpRequest, pk: int, member: int) -> HttpResponse:
    """Take a member out of a team: the user themselves, or anyone if the user is its founder.

    The invitation is replaced, since the old one would let them back in.
    """
    teams = cast(User, request.user).teams.all()
    if member != request.user.pk:
        teams = teams.filter(founder=request.user.pk)
    team = get_object_or_404(teams, pk=pk)
    team.members.remove(get_object_or_404(team.members, pk=member))
    if member == team.founder_id:
        team.founder = team.members.order_by("pk").first() or team.founder
    team.invitation = new_invitation()
    team.save()
    return redirect("settings")


def _has_room(form: forms.BaseForm, count: int, limit: int, what: str) -> bool:
    """Say whether the user may have one more of something. If not, the form gets an error."""
    if count >= limit:
        form.add_error(None, f"You can have at most {limit} {what}.")
    return count < limit
