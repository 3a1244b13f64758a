"""Users, teams and API tokens, with the counts behind rate limits and the mail that waits to be sent."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any

from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.core.validators import RegexValidator
from django.db import models, transaction
from django.db.models.functions import Lower
from django.utils import timezone

from leaderboard.cache_version import PublicModel
from leaderboard.queue.models import Leasable
from leaderboard.unwritable import optional_write

TOKEN_PREFIX = "dtb_"


def new_invitation() -> str:
    return secrets.token_urlsafe(18)


class User(AbstractUser, PublicModel):
    """An account. One with `deleted_at` is nobody's: it stands in for a deleted user in the records that remain."""

    wants_mail = models.BooleanField(default=True, help_text="Whether to be told by e-mail when a run ends.")
    served_at = models.DateTimeField(null=True, editable=False, help_text="When a worker last took a job of theirs.")
    deleted_at = models.DateTimeField(null=True, editable=False)
    former_username = models.CharField(
        max_length=150,
        blank=True,
        editable=False,
        help_text="Kept only if they left records of what they did as staff.",
    )

    private_fields = frozenset({"password", "last_login", "email", "wants_mail", "served_at"})
    shows_when_made = False

    def __str__(self) -> str:
        return f"{self.former_username} (deleted)" if self.former_username else self.username

    def save(self, *args: Any, **kwargs: Any) -> None:
        """A new password revokes the API tokens, however it was set: whoever had the old one may have made them."""
        has_new_password = self.pk is not None and self._password is not None
        with transaction.atomic():
            super().save(*args, **kwargs)
            if has_new_password:
                self.tokens.all().delete()

    def set_unusable_password(self) -> None:
        super().set_unusable_password()
        self._password = ""  # as set_password marks a change

    @property
    def trusted_email(self) -> str:
        """The address to write to. Where addresses are verified, one that is not may be someone else's."""
        if settings.ACCOUNT_EMAIL_VERIFICATION != "mandatory" or self.is_staff:
            return self.email
        is_verified = EmailAddress.objects.filter(user=self, email__iexact=self.email, verified=True).exists()
        return self.email if is_verified else ""


class Team(PublicModel):
    """Its members share its submissions and its quota. Anyone with the invitation's link can join."""

    name = models.CharField(
        max_length=50, validators=[RegexValidator(r"^\w[\w .&'-]*\Z", "Use letters, digits, spaces and . & ' - only.")]
    )
    members = models.ManyToManyField(User, related_name="teams")
    founder = models.ForeignKey(User, models.PROTECT, related_name="+")
    invitation = models.CharField(max_length=32, default=new_invitation, unique=True)

    private_fields = frozenset({"founder", "invitation"})
    shows_when_made = False

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="one_team_per_name", violation_error_message="That name is taken."
            )
        ]

    def __str__(self) -> str:
        return self.name


class Token(models.Model):
    """An API token. It is random and long, so a fast hash is enough to keep the database from revealing it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=50)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def issue(cls, user: User, name: str) -> str:
        secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
        cls.objects.create(user=user, name=name, digest=_digest(secret))
        return secret

    @classmethod
    def holder(cls, secret: str) -> User | None:
        token = cls.objects.select_related("user").filter(digest=_digest(secret), user__is_active=True).first()
        if token and (not token.used_at or timezone.now() - token.used_at > timedelta(minutes=1)):
            with optional_write():
                cls.objects.filter(pk=token.pk).update(used_at=timezone.now())
        return token.user if token else None


class Hit(models.Model):
    """One use of something that is rate-limited. `key` is a keyed hash of what was used and by whom."""

    key = models.CharField(max_length=64)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["key", "expires_at"])]

    def __str__(self) -> str:
        return self.key


class QueuedMail(Leasable):
    """A message that waits to be sent. It may hold a link that resets a password, so no admin or backup shows it."""

    recipient = models.TextField()
    subject = models.TextField()
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Message {self.pk}"


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
