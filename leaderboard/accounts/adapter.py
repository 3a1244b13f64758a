"""Where signing in differs from allauth's own."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib.sites.shortcuts import get_current_site

from leaderboard.accounts import outbox


class Adapter(DefaultAccountAdapter):
    def get_login_stages(self) -> list[str]:
        own = "leaderboard.accounts.stages.VerifiedUnlessStaff"
        return [own if name.endswith(".EmailVerificationStage") else name for name in super().get_login_stages()]

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """Queue the message, so that no request waits for the mail server or fails with it."""
        usual = {"request": self.request, "email": email, "current_site": get_current_site(self.request)}
        message = self.render_mail(template_prefix, email, usual | context)
        outbox.queue(email, message.subject, message.body)

    def clean_email(self, email: str) -> str:
        """A further address that was never verified is nobody's: it blocks no sign-up, and resets no password."""
        if settings.ACCOUNT_EMAIL_VERIFICATION == "mandatory":
            EmailAddress.objects.filter(email__iexact=email, verified=False, primary=False).delete()
        return email
