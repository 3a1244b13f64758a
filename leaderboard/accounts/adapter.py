"""Where signing in differs from allauth's own."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib.sites.shortcuts import get_current_site

from leaderboard.accounts import outbox


class Adapter(DefaultAccountAdapter):
    """allauth's hooks for signing up, signing in and sending mail."""

    def get_login_stages(self) -> list[str]:
        """Return allauth's steps of signing in, with a check of the address that lets staff through."""
        ours = "leaderboard.accounts.stages.VerifiedUnlessStaff"
        return [ours if name.endswith(".EmailVerificationStage") else name for name in super().get_login_stages()]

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
