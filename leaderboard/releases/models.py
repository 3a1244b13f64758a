"""Releases as this deployment keeps them, the builds that make them, and who has seen their hidden text."""

import secrets

from django.conf import settings
from django.db import models
from django.urls import reverse

from evaluator.release.manifest import Audit, Manifest, SuiteCard
from leaderboard.cache_version import PublicModel
from leaderboard.fields import record_field
from leaderboard.queue.models import Leasable


def new_order_secret() -> str:
    return secrets.token_hex(16)


class Release(PublicModel):
    """A draft until it has `published_at`, and from then on permanent.

    `digest` names the stored files. `order_secret` fixes the order in which detectors get the hidden texts. `audit`
    was computed here, whatever the manifest claims.
    """

    name = models.CharField(max_length=50)
    digest = models.CharField(max_length=64, unique=True)
    manifest: Manifest = record_field(Manifest)
    audit: Audit = record_field(Audit)
    crossings: "models.JSONField[list[str] | None]" = models.JSONField(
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
    def public(cls) -> models.QuerySet["Release"]:
        return cls.objects.exclude(published_at=None).order_by("-published_at")

    @classmethod
    def current(cls) -> "Release | None":
        return cls.objects.filter(is_current=True).first()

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
        return self.manifest.suites


class Build(Leasable):
    """An admin's request for a draft: a recipe with its files, a built release, or what a release `grows` by."""

    shipped = models.CharField(max_length=50, blank=True, help_text="The name of a recipe that ships with Detectboard.")
    files: "models.JSONField[list[str]]" = models.JSONField(default=list, help_text="The uploads' names in storage.")
    grows = models.ForeignKey(Release, models.PROTECT, null=True, related_name="+")
    options = models.JSONField(default=dict, help_text="Options of `release build` or `release grow`, by name.")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    key_fingerprint = models.CharField(max_length=64, blank=True, help_text="Of the split key that the site has.")
    log = models.TextField(blank=True)
    error = models.TextField(blank=True)
    release = models.ForeignKey(Release, models.SET_NULL, null=True, related_name="builds")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Build {self.pk}"

    @property
    def state(self) -> str:
        if self.done:
            return "failed" if self.error else "built"
        return "building" if self.token else "waiting for a worker"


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
