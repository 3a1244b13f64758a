import secrets
from typing import Any

from django.db import models
from django.urls import reverse


def new_order_secret() -> str:
    return secrets.token_hex(16)


class Release(models.Model):
    """`digest` names the stored files. `order_secret` fixes the order in which detectors get the hidden texts."""

    name = models.CharField(max_length=50, unique=True)
    digest = models.CharField(max_length=64, editable=False)
    manifest = models.JSONField(editable=False)
    hidden_texts = models.PositiveIntegerField(editable=False, help_text="Distinct texts in the hidden split.")
    order_secret = models.CharField(max_length=32, default=new_order_secret, editable=False)
    is_current = models.BooleanField(default=False, editable=False)
    published_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-published_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_current"], condition=models.Q(is_current=True), name="one_current_release"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("release", args=[self.name])

    @classmethod
    def current(cls) -> "Release | None":
        return cls.objects.filter(is_current=True).first()

    @property
    def title(self) -> str:
        return self.manifest["title"]

    @property
    def suites(self) -> list[dict[str, Any]]:
        return self.manifest["suites"]
