"""A reader's drafts. They let a result have an address, and the form keep its text, when the reader goes Back.

The server cannot read a draft by itself. The key comes from a cookie, which it never stores.
"""

import base64
import json
import secrets
from typing import TypedDict

from cryptography.fernet import Fernet
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from leaderboard.trials.models import KEPT, Draft, Trial


class Fields(TypedDict):
    """What was filled in."""

    text: str
    detectors: list[int]


class Drafts:
    """The drafts that one secret opens. A secret that opens none is replaced, so that each lasts for one visit."""

    def __init__(self, secret: str) -> None:
        self.secret = secret
        if not secret or not self._kept().exists():
            self.secret = secrets.token_urlsafe(32)

    def add(self, fields: Fields, trial: Trial | None) -> None:
        encrypted = self._cipher().encrypt(json.dumps(fields, ensure_ascii=False).encode()).decode()
        Draft.objects.create(reader=self._derive("reader").hex(), encrypted=encrypted, trial=trial)

    def latest(self) -> Fields | None:
        return self._open(self._kept().order_by("pk").last())

    def of(self, trial: Trial) -> Fields | None:
        return self._open(self._kept().filter(trial=trial).first())

    def delete(self) -> None:
        """Delete them all, with their results."""
        Trial.objects.filter(draft__in=self._kept()).delete()
        self._kept().delete()

    def _kept(self) -> QuerySet[Draft]:
        return Draft.objects.filter(reader=self._derive("reader").hex(), created_at__gt=timezone.now() - KEPT)

    def _open(self, draft: Draft | None) -> Fields | None:
        return json.loads(self._cipher().decrypt(draft.encrypted)) if draft else None

    def _cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(self._derive("key")))

    def _derive(self, purpose: str) -> bytes:
        return salted_hmac(f"draft {purpose}", self.secret, algorithm="sha256").digest()
