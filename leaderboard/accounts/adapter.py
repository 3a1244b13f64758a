"""Where signing in differs from allauth's own."""

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from django.conf import settings


class Adapter(DefaultAccountAdapter):
    def get_login_stages(self) -> list[str]:
        own = "leaderboard.accounts.stages.VerifiedUnlessStaff"
        return [own if name.endswith(".EmailVerificationStage") else name for name in super().get_login_stages()]

    def clean_email(self, email: str) -> str:
        """A further address that was never verified is nobody's: it blocks no sign-up, and resets no password."""
        if settings.ACCOUNT_EMAIL_VERIFICATION == "mandatory":
            EmailAddress.objects.filter(email__iexact=email, verified=False, primary=False).delete()
        return email
