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


def count_use(request: HttpRequest, what: str, max_per_hour: int) -> None:
    """Count one use of something by the request's user, and raise TooOftenError if it is past the hourly limit.

    An anonymous user is known by a hash of their address. Each use is stored before it is counted, so requests that
    arrive together cannot all slip under the limit.
    """
    who = request.user.pk or get_adapter().get_client_ip(request)
    key = salted_hmac("rates", f"{what} {who}", algorithm="sha256").hexdigest()
    now = timezone.now()
    hit = Hit.objects.create(key=key, expires_at=now + timedelta(hours=1))
    if Hit.objects.filter(key=key, expires_at__gt=now).count() > max_per_hour:
        hit.delete()
        raise TooOftenError(f"You have reached the limit of {max_per_hour} {what} an hour. Try again later.")


def too_many_requests(request: HttpRequest) -> HttpResponse:
    """Answer for allauth's limits. They also trip when the database refuses writes, so one is tried first."""
    Hit.objects.create(key="", expires_at=timezone.now())
    return render(request, "429.html", status=429)


def forget_old_uses() -> None:
    """Delete the uses that no longer count towards any limit."""
    Hit.objects.filter(expires_at__lt=timezone.now()).delete()
