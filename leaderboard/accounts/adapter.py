"""Where signing in differs from allauth's own."""

from typing import Any

from allauth.account import stages
from allauth.account.adapter import DefaultAccountAdapter


class VerifiedUnlessStaff(stages.EmailVerificationStage):
    """Staff are made by the operator, and the first admin has no address at all."""

    def handle(self) -> Any:
        return (None, True) if self.login.user.is_staff else super().handle()


class Adapter(DefaultAccountAdapter):
    def get_login_stages(self) -> list[str]:
        own = f"{__name__}.VerifiedUnlessStaff"
        return [own if name.endswith(".EmailVerificationStage") else name for name in super().get_login_stages()]
