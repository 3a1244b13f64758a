"""Where signing in differs from allauth's own."""

from typing import Any
from urllib.parse import urlencode

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib.sites.shortcuts import get_current_site
from django.http import HttpRequest

from leaderboard.accounts import outbox

# The session's key for the address of an invitation that was opened before signing in.
INVITED_TO = "invited_to"


class Adapter(DefaultAccountAdapter):
    """allauth's hooks for signing up, signing in and sending mail."""

    def get_login_stages(self) -> list[str]:
        """Return allauth's steps of signing in, with a check of the address that lets staff through."""
        ours = "leaderboard.accounts.stages.VerifiedUnlessStaff"
        return [ours if name.endswith(".EmailVerificationStage") else name for name in super().get_login_stages()]

    def get_login_redirect_url(self, request: HttpRequest) -> str:
        return request.session.get(INVITED_TO) or super().get_login_redirect_url(request)

    def get_signup_redirect_url(self, request: HttpRequest) -> str:
        return request.session.get(INVITED_TO) or super().get_signup_redirect_url(request)

    def get_email_confirmation_url(self, request: HttpRequest, emailconfirmation: Any) -> str:
        """Let the link lead on to a waiting invitation, since it may be opened in another browser."""
        url = super().get_email_confirmation_url(request, emailconfirmation)
        invitation = request.session.get(INVITED_TO)
        return f"{url}?{urlencode({'next': invitation})}" if invitation else url

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """Queue the message, so that no request waits for the mail server or fails with it."""
        usual = {"request": self.request, "email": email, "current_site": get_current_site(self.request)}
        message = self.render_mail(template_prefix, email, usual | context)
        outbox.queue(email, message.subject, message.body)

    def clean_email(self, email: str) -> str:
        """Release an address that someone added to their account but never verified.

        It then blocks no sign-up, and resets no password.
        """
        if settings.ACCOUNT_EMAIL_VERIFICATION == "mandatory":
            EmailAddress.objects.filter(email__iexact=email, verified=False, primary=False).delete()
        return email
