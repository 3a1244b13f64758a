"""The forms that start a private test: the page's upload, and the API's with the options of `compare`."""

from typing import Any, cast

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from evaluator.data.layout import CLASS_NAMES
from evaluator.data.options import parse_fields, parse_layout, parse_number
from evaluator.errors import InputError
from evaluator.local.upload_records import DataOptions
from evaluator.reporting.comparing import ReportOptions
from leaderboard.accounts.models import Team, User
from leaderboard.private_tests.models import PrivateTest
from leaderboard.private_tests.offer import offered
from leaderboard.private_tests.records import Plan, ScoreOptions
from leaderboard.submissions.models import Run
from leaderboard.workflows.private_tests import requests


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    """Any number of files."""

    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        if not data:
            super().clean(None)
        clean_one = super().clean
        return [clean_one(file) for file in data or []]


class RepeatedField(forms.MultipleChoiceField):
    """A field that may be given many times, with any short value."""

    def valid_value(self, value: str) -> bool:
        return len(value) <= 300 and "\0" not in value


class NumberField(forms.CharField):
    """A number, which may be written as a percentage."""

    def to_python(self, value: Any) -> Any:
        try:
            return parse_number(text, "This") if (text := super().to_python(value)) else None
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


class UploadForm(forms.Form):
    files = FilesField(  # type: ignore[assignment]  # Django takes a field out of the class, so nothing is hidden
        label="Your texts",
        allow_empty_file=True,
        help_text="A spreadsheet, up to 500 documents (.docx, .pdf, .txt, .md), or a zip of any number. In a zip, "
        "folders called human and machine say who wrote each. A spreadsheet beside documents can list more about them.",
    )
    scores = FilesField(
        label="Scores from elsewhere (optional)",
        required=False,
        help_text="Exports from Turnitin, GPTZero or the like, with an id or a file name for each text.",
    )
    name = forms.CharField(label="A name for this test (optional)", max_length=100, required=False)
    team = forms.ModelChoiceField(
        Team.objects.none(), label="Share it with", required=False, to_field_name="name", empty_label="Nobody"
    )
    days = forms.IntegerField(label="Delete it after this many days", required=False, min_value=1, max_value=365)

    def __init__(self, user: User, data: Any = None, files: Any = None) -> None:
        super().__init__(data, files, initial={"days": settings.TEST_DAYS}, label_suffix="")
        self.user = user
        cast(Any, self.fields["team"]).queryset = user.teams.all()

    def plan(self) -> Plan:
        return Plan(may_guess=True)

    def create(self) -> PrivateTest:
        """Make the test that a valid form describes."""
        data = self.cleaned_data
        name = " ".join(data["name"].split()) or "Untitled test"
        days = data["days"] or settings.TEST_DAYS
        return requests.create(
            self.user, data["files"], data["scores"], self.plan(), name=name, team=data["team"], days=days
        )


class ApiForm(UploadForm):
    """An upload with the options of `compare`. It starts as soon as it has been read."""

    entry = RepeatedField(required=False, help_text="An entry's id, or builtin:NAME.")
    field = RepeatedField(required=False, help_text="ROLE=COLUMN.")
    human = RepeatedField(required=False, help_text="A label value that means human.")
    label = forms.ChoiceField(required=False, choices=[(name, name) for name in CLASS_NAMES])
    by = RepeatedField(required=False, help_text="A column to break the figures down by, or two as A,B.")
    threshold = RepeatedField(required=False, help_text="[NAME=]T.")
    scale = RepeatedField(required=False, help_text="[NAME=]SCALE, for a file of scores.")
    lower_is_machine_for = RepeatedField(required=False, help_text="The name of a file of scores.")
    max_fpr = NumberField(required=False)
    cheating_rate = NumberField(required=False)

    def plan(self) -> Plan:
        data = self.cleaned_data
        layout = parse_layout(parse_fields(data["field"]), data["human"], data["label"] or None)
        items: dict[str, ScoreOptions] = {}
        changes: list[tuple[str, dict[str, Any]]] = [
            (name, {"lower_is_machine": True}) for name in data["lower_is_machine_for"]
        ]
        for option in ("threshold", "scale"):
            for name, _, value in (argument.rpartition("=") for argument in data[option]):
                changes.append((name, {option: parse_number(value, "A threshold") if option == "threshold" else value}))
        for name, change in changes:
            items[name] = items.get(name, ScoreOptions()).replace(**change)
        return Plan(
            data=DataOptions().with_layout(layout),
            entries=list(map(_run_of, data["entry"])),
            by=data["by"],
            items=items,
            **rates_in(data),
            starts=True,
            has_form=False,
        )


def _run_of(entry: str) -> int:
    """Return the run that the API's `entry` names."""
    if entry.isascii() and entry.isdecimal():
        return int(entry)
    runs = Run.objects.filter(
        pk__in=[each.id for each in offered()], submission__builtin=entry.removeprefix("builtin:")
    )
    if not entry.removeprefix("builtin:") or (run := runs.first()) is None:
        raise InputError(f"{entry!r:.60} is neither an entry's id nor a built-in that is on the board.")
    return run.pk


def rates_in(data: dict[str, Any]) -> dict[str, Any]:
    """Return the rates that were given, once they are seen to be rates."""
    rates = {name: data[name] for name in ("max_fpr", "cheating_rate") if data[name] is not None}
    ReportOptions(**rates)
    return rates
