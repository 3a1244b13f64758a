import secrets
from typing import Any

from django.conf import settings
from django.db import connection, models
from django.urls import reverse

from leaderboard.leasing import Leasable


def new_order_secret() -> str:
    return secrets.token_hex(16)


class Release(models.Model):
    """A draft until it has `published_at`, and from then on permanent.

    `digest` names the stored files. `order_secret` fixes the order in which detectors get the hidden texts. `audit`
    was computed here, whatever the manifest claims.
    """

    name = models.CharField(max_length=50)
    digest = models.CharField(max_length=64, unique=True)
    manifest = models.JSONField()
    audit = models.JSONField()
    crossings = models.JSONField(null=True, help_text="How its texts cross with published ones. Null until compared.")
    hidden_texts = models.PositiveIntegerField(help_text="Distinct texts in the test split.")
    reserve_texts = models.PositiveIntegerField(default=0, help_text="Further distinct texts in the reserve.")
    catalogue = models.JSONField(null=True, help_text="Its slices and their sizes, once they have been counted.")
    order_secret = models.CharField(max_length=32, default=new_order_secret)
    published_at = models.DateTimeField(null=True)
    retired_at = models.DateTimeField(null=True)
    is_current = models.BooleanField(default=False)
    previous = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    waiver = models.TextField(blank=True, help_text="Why it was published although its audit failed. Shown publicly.")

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
        return (
            "draft"
            if self.is_draft
            else "retired"
            if self.retired_at
            else "current"
            if self.is_current
            else "published"
        )

    @property
    def title(self) -> str:
        return self.manifest["title"]

    @property
    def suites(self) -> list[dict[str, Any]]:
        return self.manifest["suites"]


class Edition(models.Model):
    """One row, whose token changes with anything that a stranger can see. Caches are keyed on it.

    A transaction renews it after locking whatever runs it needs, so that locks are always taken in one order.
    """

    token = models.CharField(max_length=32)
    prepared = models.CharField(max_length=32, blank=True, help_text="The last token whose boards were worked out.")

    def __str__(self) -> str:
        return self.token

    @classmethod
    def current(cls) -> str:
        with connection.cursor() as cursor:  # on every request, where building a queryset would be most of the cost
            cursor.execute(f"SELECT token FROM {cls._meta.db_table}")
            return (cursor.fetchone() or [""])[0]

    @classmethod
    def renew(cls) -> None:
        edition: Any = cls(pk=1, token=secrets.token_hex(16))
        cls.objects.bulk_create([edition], update_conflicts=True, update_fields=["token"], unique_fields=["id"])

    @classmethod
    def unprepared(cls) -> str | None:
        return cls.objects.exclude(prepared=models.F("token")).values_list("token", flat=True).first()


class Build(Leasable):
    """An admin's request for a draft: a recipe and its files, or a release built elsewhere."""

    shipped = models.CharField(max_length=50, blank=True, help_text="The name of a recipe that ships with Detectboard.")
    files = models.JSONField(default=list, help_text="The uploads' names in storage.")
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


class Disclosure(models.Model):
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
