"""Limits on how often one person may do something, shared by every web process."""

from datetime import timedelta

from allauth.account.adapter import get_adapter
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac

from evaluator.errors import InputError
from leaderboard.accounts.models import Hit


class TooOftenError(InputError):
    """Past a quota or a rate. It will work again later."""


def count_use(request: HttpRequest, what: str, most_an_hour: int) -> None:
    """A stranger is known by their address, which is not kept. Each use is stored before it is counted."""
    who = request.user.pk or get_adapter().get_client_ip(request)
    key, now = salted_hmac("rates", f"{what} {who}", algorithm="sha256").hexdigest(), timezone.now()
    hit = Hit.objects.create(key=key, expires_at=now + timedelta(hours=1))
    if Hit.objects.filter(key=key, expires_at__gt=now).count() > most_an_hour:
        hit.delete()
        raise TooOftenError(f"You have reached the limit of {most_an_hour} {what} an hour. Try again later.")


def too_many_requests(request: HttpRequest) -> HttpResponse:
    """Answer for allauth's limits. They also trip when the database refuses writes, so one is tried first."""
    Hit.objects.create(key="", expires_at=timezone.now())
    return render(request, "429.html", status=429)


def forget_old_uses() -> None:
    Hit.objects.filter(expires_at__lt=timezone.now()).delete()
