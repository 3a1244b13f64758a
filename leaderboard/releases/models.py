"""Releases as this deployment keeps them, the builds that make them, and who has seen their hidden text."""

import secrets
from typing import Literal

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from evaluator.release.exposure import as_handed_out
from evaluator.release.manifest import Audit, Manifest, SuiteCard
from leaderboard.cache_version import PublicModel
from leaderboard.fields import record_field
from leaderboard.queue.models import Leasable
from leaderboard.releases.build_progress import progress_in

# A shared task is closed from its deadline until the last run that it accepted has ended. Then it is finished.
Phase = Literal["upcoming", "open", "closed", "finished"]


def new_order_secret() -> str:
    return secrets.token_hex(16)


class Release(PublicModel):
    """A draft until it has `published_at`, and from then on permanent.

    `digest` names the stored files. `order_secret` fixes the order in which detectors get the hidden texts. `audit`
    was computed here, whatever the manifest claims.

    A shared task is a release that is never current. It takes only the submissions that name it, on its own terms,
    and it finishes by retiring.
    """

    name = models.CharField(max_length=50)
    digest = models.CharField(max_length=64, unique=True)
    manifest: Manifest = record_field(Manifest)
    audit: Audit = record_field(Audit)
    crossings: models.JSONField[list[str] | None] = models.JSONField(
        null=True, help_text="How its texts cross with published ones. Null until compared."
    )
    hidden_texts = models.PositiveIntegerField(help_text="Distinct texts in the test split.")
    reserve_texts = models.PositiveIntegerField(default=0, help_text="Further distinct texts in the reserve.")
    catalogue = models.JSONField(null=True, help_text="Its slices and their sizes, once they have been counted.")
    order_secret = models.CharField(max_length=32, default=new_order_secret)
    published_at = models.DateTimeField(null=True)
    retired_at = models.DateTimeField(null=True)
    is_current = models.BooleanField(default=False)
    previous = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    waiver = models.TextField(blank=True, help_text="Why it was published although its audit failed. Shown publicly.")
    handed_out_at = models.DateTimeField(null=True, help_text="When its test texts were given to entrants, unlabelled.")
    handed_out_suites: models.JSONField[list[str]] = models.JSONField(
        default=list, help_text="Its suites with hidden texts that it, or another release, has handed out."
    )

    is_task = models.BooleanField(default=False, help_text="Whether it is a shared task, with the terms below.")
    opens_at = models.DateTimeField(null=True, blank=True)
    closes_at = models.DateTimeField(null=True, blank=True)
    rules = models.TextField(blank=True, help_text="What entrants accept before they submit.")
    is_blind = models.BooleanField(default=False, help_text="Whether hidden figures are held back until it finishes.")
    daily_quota = models.PositiveIntegerField(null=True, blank=True)
    total_quota = models.PositiveIntegerField(null=True, blank=True)

    private_fields = frozenset({"catalogue"})  # it is worked out from what pages already show

    class Meta:
        ordering = ["-pk"]
        default_permissions = ["view", "change"]
        permissions = [("view_hidden_text", "Can view hidden text")]
        constraints = [
            models.UniqueConstraint(
                fields=["is_current"], condition=models.Q(is_current=True), name="one_current_release"
            ),
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(published_at__isnull=False), name="one_release_per_name"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("release", args=[self.name])

    @classmethod
    def public(cls) -> models.QuerySet[Release]:
        return cls.objects.exclude(published_at=None).order_by("-published_at")

    @classmethod
    def current(cls) -> Release | None:
        return cls.objects.filter(is_current=True).first()

    @classmethod
    def unfinished_tasks(cls) -> models.QuerySet[Release]:
        return cls.public().filter(is_task=True, retired_at=None)

    @property
    def phase(self) -> Phase | None:
        """Where a published shared task stands. It changes with the time, so no cached page may show it."""
        if not self.is_task or self.is_draft:
            return None
        if self.retired_at:
            return "finished"
        now = timezone.now()
        if self.closes_at and now >= self.closes_at:
            return "closed"
        return "upcoming" if self.opens_at and now < self.opens_at else "open"

    @property
    def awaits_reveal(self) -> bool:
        """Whether it is a blind task that still holds back all that comes from its hidden text."""
        return self.is_blind and not self.is_draft and self.retired_at is None

    @property
    def is_draft(self) -> bool:
        return self.published_at is None

    @property
    def state(self) -> str:
        if self.is_draft:
            return "draft"
        if self.retired_at:
            return "retired"
        return "current" if self.is_current else "published"

    @property
    def title(self) -> str:
        return self.manifest.title

    @property
    def suites(self) -> list[SuiteCard]:
        """Its suites, with their exposure as it stands now."""
        return [
            as_handed_out(suite) if suite.name in self.handed_out_suites else suite for suite in self.manifest.suites
        ]


class RulesAcceptance(models.Model):
    """A record that a user accepted a shared task's rules, in the words that they had then."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="acceptances")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="acceptances")
    rules = models.TextField()
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.user} accepted the rules of {self.release}"


class Build(Leasable):
    """An admin's request for a draft: a recipe with its files, a built release, or what a release `grows` by."""

    CANCELLED = "It was cancelled."

    shipped = models.CharField(max_length=50, blank=True, help_text="The name of a recipe that ships with Detectboard.")
    files: models.JSONField[list[str]] = models.JSONField(default=list, help_text="The uploads' names in storage.")
    grows = models.ForeignKey(Release, models.PROTECT, null=True, related_name="+")
    options = models.JSONField(default=dict, help_text="Options of `release build` or `release grow`, by name.")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    key_fingerprint = models.CharField(max_length=64, blank=True, help_text="Of the split key that the site has.")
    uploads_expire_at = models.DateTimeField(null=True, help_text="Until when they are kept, if it has failed.")
    uploads_deleted = models.BooleanField(default=False, help_text="Whether it had uploads, and they are gone.")
    log = models.TextField(blank=True)
    error = models.TextField(blank=True)
    release = models.ForeignKey(Release, models.SET_NULL, null=True, related_name="builds")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Build {self.pk}"

    @property
    def state(self) -> str:
        if self.error == self.CANCELLED:
            return "cancelled"
        if self.done:
            return "failed" if self.error else "built"
        return "building" if self.token else "waiting for a worker"

    @property
    def has_uploads_to_send_again(self) -> bool:
        """Whether they are gone or, since it was cancelled, about to go."""
        return self.uploads_deleted or (self.state == "cancelled" and bool(self.files))

    @property
    def activity(self) -> str:
        if self.grows:
            return f"{self}, which adds to {self.grows}"
        return f"{self}, from {f'the recipe {self.shipped}' if self.shipped else 'an upload'}"

    @property
    def progress(self) -> str:
        return progress_in(self.log)


class Disclosure(PublicModel):
    """A public record that staff chose to send a release's hidden text to an endpoint."""

    release = models.ForeignKey(Release, models.PROTECT, related_name="disclosures")
    host = models.CharField(max_length=300)
    model = models.CharField(max_length=100)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        default_permissions = ["view"]

    def __str__(self) -> str:
        return f"{self.release} was sent to {self.host}"


class HiddenTextView(models.Model):
    """A record that someone was shown hidden text. It outlives a discarded draft."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    what = models.CharField(max_length=400)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        default_permissions = ["view"]

    def __str__(self) -> str:
        return f"{self.user} viewed {self.what}"
