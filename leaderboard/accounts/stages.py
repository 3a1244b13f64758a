"""A step of signing in. It is apart from the adapter because allauth's stages cannot be the first of it imported."""

from typing import Any

from allauth.account.stages import EmailVerificationStage


class VerifiedUnlessStaff(EmailVerificationStage):
    """Staff are made by the operator, and the first admin has no address at all."""

    def handle(self) -> Any:
        return (None, True) if self.login.user.is_staff else super().handle()
