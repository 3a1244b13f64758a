"""The form of the Try a text page."""

from typing import Any

from django import forms
from django.http import QueryDict

from leaderboard.results.roster import Entry

MAX_CHARACTERS, MAX_DETECTORS = 3000, 3


class TrialForm(forms.Form):
    """A text and the detectors to try on it. With `trial`, it asks for the answers of one that has been started."""

    text = forms.CharField(widget=forms.Textarea({"rows": 8, "maxlength": MAX_CHARACTERS}), label_suffix="")
    detectors = forms.TypedMultipleChoiceField(
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        label="Up to three detectors, best first",
        label_suffix="",
        error_messages={"required": "Pick at least one detector."},
    )
    trial = forms.UUIDField(required=False)

    def __init__(self, offered: list[Entry], data: QueryDict | None) -> None:
        super().__init__(data, initial={"detectors": [entry.id for entry in offered[:2]]})
        field: Any = self.fields["detectors"]
        field.choices = [(entry.id, entry.name) for entry in offered]

    def clean_text(self) -> str:
        text = self.cleaned_data["text"].replace("\r\n", "\n")
        if len(text) > MAX_CHARACTERS:
            raise forms.ValidationError(f"The text has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
        return text

    def clean_detectors(self) -> list[int]:
        chosen = list(dict.fromkeys(self.cleaned_data["detectors"]))
        if len(chosen) > MAX_DETECTORS:
            raise forms.ValidationError("Pick at most three detectors.")
        return chosen
