"""The form of the Try a text page."""

from typing import Any

from django import forms
from django.http import QueryDict

from evaluator.data.prose import count_words
from leaderboard.results.roster import Entry
from leaderboard.trials.drafts import Fields

MAX_WORDS, MAX_CHARACTERS, MAX_DETECTORS = 5000, 100_000, 3


class TrialForm(forms.Form):
    """A text and the detectors to try on it. It starts as the reader's last `draft`, or with the best detector."""

    # It has no maxlength, at which a browser would cut a pasted text. Some spell checkers send text to their makers.
    text = forms.CharField(
        widget=forms.Textarea({"rows": 8, "spellcheck": "false"}),
        label_suffix="",
        error_messages={"required": "Paste a text first."},
    )
    detectors = forms.TypedMultipleChoiceField(
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        label="Detectors, best first",
        label_suffix="",
        help_text="Pick up to three. The best of them gives the verdict, and the others a second opinion.",
        error_messages={
            "required": "Pick at least one detector.",
            "invalid_choice": "One of those detectors is not offered. Pick again.",
        },
    )

    def __init__(self, offered: list[Entry], data: QueryDict | None, draft: Fields | None = None) -> None:
        self.offered = [entry.id for entry in offered]
        super().__init__(data, initial=dict(draft or {"detectors": self.offered[:1]}))
        field: Any = self.fields["detectors"]
        field.choices = [(entry.id, _label(entry, offered)) for entry in offered]

    def clean_text(self) -> str:
        text = self.cleaned_data["text"].replace("\r\n", "\n")
        if not any(character.isprintable() and not character.isspace() for character in text):
            raise forms.ValidationError(self.fields["text"].error_messages["required"])
        if len(text) > MAX_CHARACTERS:
            size = f"{len(text):,} characters, and the limit is {MAX_CHARACTERS:,}"
        elif (words := count_words(text)) > MAX_WORDS:
            size = f"{words:,} words, and the limit is {MAX_WORDS:,}"
        else:
            return text
        raise forms.ValidationError(f"The text has {size}. Nothing was scored. Shorten it below, and send it again.")

    def clean_detectors(self) -> list[int]:
        """Return the chosen detectors, best first."""
        chosen = [run for run in self.offered if run in self.cleaned_data["detectors"]]
        if len(chosen) > MAX_DETECTORS:
            raise forms.ValidationError("Pick at most three detectors.")
        return chosen

    def as_sent(self) -> Fields:
        """Return what was filled in, valid or not."""
        ticked = self["detectors"].data
        return {"text": self["text"].data or "", "detectors": [run for run in self.offered if str(run) in ticked]}


def _label(entry: Entry, offered: list[Entry]) -> str:
    """Name a detector, with its owner if another has the same name."""
    is_shared = sum(other.name == entry.name for other in offered) > 1
    return f"{entry.name} ({entry.team or entry.owner or 'baseline'})" if is_shared else entry.name
