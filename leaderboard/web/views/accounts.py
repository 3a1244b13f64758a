"""A user's settings: tokens, teams and e-mail."""

from typing import Any, cast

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
    user, action = cast(User, request.user), request.POST.get("action")
    token_form = TokenForm(user, request.POST if action == "token" else None)
    team_form = TeamForm(request.POST if action == "team" else None, instance=Team(founder=user), label_suffix="")
    context: dict[str, Any] = {}
    if action == "mail":
        User.objects.filter(pk=user.pk).update(wants_mail="wants_mail" in request.POST)
        messages.success(request, "Saved.")
        return redirect("settings")
    if token_form.is_valid() and _has_room(token_form, user.tokens.count(), MAX_TOKENS, "tokens"):
        context["secret"], token_form = Token.issue(user, token_form.cleaned_data["label"]), TokenForm(user)
    if team_form.is_valid() and _has_room(team_form, user.teams.count(), MAX_TEAMS, "teams"):
        team_form.save().members.add(user)
        return redirect("settings")
    context |= {"token_form": token_form, "team_form": team_form, "teams": user.teams.prefetch_related("members")}
    return render(request, "accounts/settings.html", context)


@require_POST
@login_required
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(cast(User, request.user).tokens, pk=pk).delete()
    messages.success(request, "The token is revoked.")
    return redirect("settings")


@login_required
def join(request: HttpRequest, invitation: str) -> HttpResponse:
    team = get_object_or_404(Team, invitation=invitation)
    if request.method != "POST":
        return render(request, "accounts/join.html", {"team": team})
    team.members.add(cast(User, request.user))
    messages.success(request, f"You are a member of {team}.")
    return redirect("settings")


@require_POST
@login_required
def leave(request: HttpRequest, pk: int, member: int) -> HttpResponse:
    """Members can leave, and the founder can remove them. The old invitation would let them back in."""
    teams = cast(User, request.user).teams.all()
    team = get_object_or_404(teams if member == request.user.pk else teams.filter(founder=request.user.pk), pk=pk)
    team.members.remove(get_object_or_404(team.members, pk=member))
    if member == team.founder_id:
        team.founder = team.members.order_by("pk").first() or team.founder
    team.invitation = new_invitation()
    team.save()
    return redirect("settings")


def _has_room(form: forms.BaseForm, count: int, most: int, what: str) -> bool:
    if count >= most:
        form.add_error(None, f"You can have at most {most} {what}.")
    return count < most
