"""A step of signing in. It is apart from the adapter because allauth's stages cannot be the first of it imported."""

from typing import Any

from allauth.account.stages import EmailVerificationStage


class VerifiedUnlessStaff(EmailVerificationStage):
    """Requires a verified address of everyone but staff, whom the operator makes. The first admin has no address."""

    def handle(self) -> Any:
        user = self.login.user  # there is none when a sign-up with a known address only pretends to succeed
        return (None, True) if user and user.is_staff else super().handle()
