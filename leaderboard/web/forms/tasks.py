"""The organiser's form for the terms of a shared task."""

from datetime import datetime
from typing import Any

from django import forms
from django.utils import timezone

from leaderboard.releases.models import Release

MAX_RULES_CHARACTERS = 20_000


def _time_field(help_text: str) -> forms.DateTimeField:
    picker = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
    return forms.DateTimeField(required=False, widget=picker, help_text=help_text)


def _quota_field(label: str, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, required=False, min_value=1, max_value=10**6, help_text=help_text)


class TaskForm(forms.ModelForm):
    """Makes a draft a shared task, or changes the terms of one that has not finished."""

    opens_at = _time_field("In UTC. If empty, it opens when it is published.")
    closes_at = _time_field("In UTC. If empty, it stays open until you close it.")
    rules = forms.CharField(
        required=False,
        max_length=MAX_RULES_CHARACTERS,
        widget=forms.Textarea({"rows": 10}),
        help_text="Plain text. Each entrant accepts it before submitting, and again if you change it.",
    )
    is_blind = forms.BooleanField(
        label="Blind",
        required=False,
        help_text="Entrants see only their dev figures until it closes. This is fixed once it is published.",
    )
    daily_quota = _quota_field("Submissions a day", "For each person and each team. If empty, as on the main board.")
    total_quota = _quota_field(
        "Submissions in all", "Those that are scored on hidden text. If empty, the usual weekly quota holds instead."
    )

    class Meta:
        model = Release
        fields = ["opens_at", "closes_at", "rules", "is_blind", "daily_quota", "total_quota"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.fields["is_blind"].disabled = not self.instance.is_draft
        if not self.instance.is_task:
            self.initial["is_blind"] = True

    def clean_rules(self) -> str:
        return self.cleaned_data["rules"].replace("\r\n", "\n")

    def clean_closes_at(self) -> datetime | None:
        closes_at, stored = self.cleaned_data["closes_at"], self.instance.closes_at
        if stored and closes_at == stored.replace(second=0, microsecond=0):  # the picker has no seconds
            return stored
        if closes_at and closes_at <= timezone.now():  # a slip here would reveal the board for good
            raise forms.ValidationError(f"That time has passed: it is now {timezone.now():%Y-%m-%d %H:%M} UTC.")
        return closes_at

    def clean(self) -> None:
        opens_at, closes_at = self.cleaned_data.get("opens_at"), self.cleaned_data.get("closes_at")
        if opens_at and closes_at and closes_at <= opens_at:
            self.add_error("closes_at", "It must close after it opens.")

    def save(self, commit: bool = True) -> Release:
        """Write the terms alone, so that nothing else which has happened to the release meanwhile is undone."""
        self.instance.is_task = True
        self.instance.save(update_fields=[*self.Meta.fields, "is_task"])
        return self.instance
