"""A private test, the steps that workers take for it, and the count of texts that it cost.

The database holds no text, id or file name of an upload. Those are in the test's folder in storage, and go with it.
"""

import uuid
from typing import Any, Literal, Self

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from evaluator.scoring.scorer import FinishedCalls
from leaderboard.accounts.models import Team
from leaderboard.private_tests.storage import Folder
from leaderboard.queue.models import Leasable
from leaderboard.submissions.models import Run

State = Literal["reading", "preview", "scoring", "done", "failed"]


class PrivateTest(models.Model):
    """One user's texts, to be scored by detectors of their choice. It is theirs and their `team`'s alone."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="private_tests")
    team = models.ForeignKey(Team, models.SET_NULL, null=True, blank=True, related_name="private_tests")
    name = models.CharField(max_length=100)
    texts = models.PositiveIntegerField(default=0, help_text="How many it scores, once it has started.")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        ordering = ["-created_at"]
        default_permissions = ["view"]

    def __str__(self) -> str:
        return f"Private test {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("test", args=[self.pk])

    @classmethod
    def live(cls) -> models.QuerySet[Self]:
        return cls.objects.filter(expires_at__gt=timezone.now())

    @classmethod
    def of(cls, user: Any) -> models.QuerySet[Self]:
        """Return a user's own tests and their teams'."""
        return cls.live().filter(models.Q(owner=user) | models.Q(team__in=user.teams.all()))

    @property
    def folder(self) -> Folder:
        return Folder(self.pk)

    @property
    def state(self) -> State:
        """Where it stands, which follows from its latest step that reads or reports."""
        steps = [step for step in self.steps.all() if step.kind in (Kind.READ, Kind.REPORT)]
        last = steps[-1] if steps else None
        if last and last.failed:
            return "failed"
        if not last or last.kind == Kind.READ:
            return "preview" if last and last.done else "reading"
        return "done" if last.done else "scoring"

    @property
    def failure(self) -> str:
        return next((step.failed for step in self.steps.all() if step.failed and not step.detector), "")

    @property
    def percent(self) -> int:
        """How much of the scoring is done."""
        shares = [1 if step.done else step.share_done for step in self.steps.all() if step.kind == Kind.SCORE]
        return int(100 * sum(shares) / len(shares)) if shares else 0


class Kind(models.TextChoices):
    READ = "read"
    SCORE = "score"
    REPORT = "report"
    EXPLAIN = "explain"


class Step(Leasable):
    """One piece of a test's work. Scoring and explaining run the `detector` of a `run`, and explaining has a `row`."""

    test = models.ForeignKey(PrivateTest, models.CASCADE, related_name="steps")
    kind = models.CharField(max_length=10, choices=Kind)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    detector = models.CharField(max_length=300, blank=True, help_text="Its name in the report.")
    row = models.PositiveIntegerField(null=True)
    finished_calls: models.JSONField[FinishedCalls] = models.JSONField(default=dict)
    failed = models.CharField(max_length=300, blank=True, help_text="Why, from a fixed list.")

    class Meta:
        ordering = ["pk"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.get_kind_display()} step of a private test"

    @property
    def activity(self) -> str:
        """It names the detector, but nothing of the test."""
        return f"{self}, with {self.run.submission.name}" if self.run else str(self)

    @property
    def progress(self) -> str:
        return super().progress if self.kind == Kind.SCORE else ""

    @classmethod
    def waiting(cls) -> models.QuerySet[Self]:
        """A report waits for its test's scoring, and nothing of an expired test is done."""
        is_scoring = cls.objects.filter(kind=Kind.SCORE, done=False).values("test")
        live = super().waiting().filter(test__in=PrivateTest.live())
        return live.exclude(models.Q(kind=Kind.REPORT) & models.Q(test__in=is_scoring))


class Usage(models.Model):
    """Texts that count towards a user's quota. It outlives its test, or deleting one would give them back."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    texts = models.PositiveIntegerField()
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.texts} texts"


@receiver(post_delete, sender=PrivateTest)
def _remove_files(instance: PrivateTest, **details: Any) -> None:
    transaction.on_commit(instance.folder.remove, robust=True)
