"""The forms of a private test: its upload, the choices on its preview, and both at once for the API."""

import json
from typing import Any, cast

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict

from evaluator.data.layout import CLASS_NAMES
from evaluator.data.options import parse_fields, parse_layout, parse_number
from evaluator.errors import InputError
from evaluator.local.upload_records import Column, DataOptions, Preview
from evaluator.reporting.comparing import ReportOptions
from leaderboard.accounts.models import Team, User
from leaderboard.private_tests.models import PrivateTest
from leaderboard.private_tests.offer import distinct_name, offered
from leaderboard.private_tests.records import Plan, ScoreOptions
from leaderboard.results.roster import Entry
from leaderboard.submissions.models import Run
from leaderboard.workflows.private_tests import requests

MAX_LABEL_VALUES, MAX_BREAKDOWN_VALUES = 12, 30
AS_READ = "as read"
# Families whose members are there to be beaten, or take minutes for each hundred texts.
NOT_SUGGESTED = ("Trivial", "LLM judge")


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
            **_rates(data),
            starts=True,
            has_form=False,
        )


class PreviewForm(forms.Form):
    """Choices among what was found in an upload, in plain words."""

    text = forms.ChoiceField(label="The texts are in")
    machine = forms.ChoiceField(label="If each row also holds a machine's text, that is in", required=False)
    writer = forms.ChoiceField(label="Who wrote them", required=False)
    id = forms.ChoiceField(label="Each text is named by", required=False)
    group = forms.ChoiceField(
        label="Texts by one writer, or on one question, share",
        required=False,
        help_text="They then count as one in the intervals.",
    )
    by = forms.MultipleChoiceField(
        label="Break the figures down by", required=False, widget=forms.CheckboxSelectMultiple
    )
    entries = forms.TypedMultipleChoiceField(
        label=f"Up to {requests.MAX_DETECTORS} detectors, the best on the board first",
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    max_fpr = NumberField(label="Find a threshold that keeps false accusations under")
    cheating_rate = NumberField(label="The share of texts that you expect to be a machine's")

    def __init__(self, preview: Preview, plan: Plan, data: QueryDict | None) -> None:
        entries = offered()
        super().__init__(data, initial=_initial(preview, plan, entries), label_suffix="")
        self.preview = preview
        columns = preview.columns
        names_found = {column.name for column in columns}
        repeated = "folder" if "folder1" in names_found and "folder2" not in names_found else ""
        short = [column for column in columns if not column.is_prose and column.name != repeated]
        texts = [(column.name, _with_example(column)) for column in sorted(columns, key=lambda each: not each.is_prose)]
        names = [(column.name, _with_example(column)) for column in short if column.distinct > 1]
        breakdowns = [column for column in short if 1 < column.distinct <= MAX_BREAKDOWN_VALUES]
        choices = {
            "text": texts,
            "machine": [("", "Nowhere: each row holds one text"), *texts],
            "writer": _writer_choices(preview, short),
            "id": [("", "Its id, file name or row"), *names],
            "group": [("", "Nothing"), *names],
            "by": [*((column.name, _with_example(column)) for column in breakdowns), ("length", "The texts' length")],
            "entries": [(entry.id, _with_byline(entry, entries)) for entry in entries],
        }
        for name, values in choices.items():
            cast(Any, self.fields[name]).choices = values
        self.file_fields = [self._add_file_fields(number, plan) for number in range(len(preview.score_files))]

    def clean(self) -> None:
        if self.cleaned_data.get("writer") == "" and not self.cleaned_data.get("machine"):
            self.add_error("writer", "Say who wrote the texts.")

    def plan(self, *, starts: bool) -> Plan:
        """Return what a valid form asks for."""
        data, as_read = self.cleaned_data, self.preview.options
        fields = {role: data[role] for role in ("id", "group") if data[role]}
        options = DataOptions()
        if data["machine"]:
            fields |= {"human": data["text"], "machine": data["machine"]}
        else:
            fields |= {} if data["text"] == "text" else {"text": data["text"]}
            if data["writer"] in CLASS_NAMES:
                options = DataOptions(label=data["writer"])
            elif data["writer"] == AS_READ:
                options = DataOptions(human=as_read.human)
                fields |= {"label": as_read.fields["label"]} if "label" in as_read.fields else {}
            else:
                fields["label"], value = json.loads(data["writer"])
                options = DataOptions(human=[value])
        columns: dict[str, str] = {}
        items = {}
        for number, file in enumerate(self.preview.score_files):
            columns |= {file.name: column} if (column := data[f"column{number}"]) else {}
            items[file.name] = ScoreOptions(
                threshold=data[f"threshold{number}"],
                scale=data[f"scale{number}"] or None,
                lower_is_machine=data[f"lower{number}"],
            )
        options = options.replace(fields=fields, score_columns=columns)
        return Plan(data=options, entries=data["entries"], by=data["by"], items=items, **_rates(data), starts=starts)

    def _add_file_fields(self, number: int, plan: Plan) -> tuple[Any, list[forms.BoundField]]:
        """Add the choices for one file of scores, and return the file with its fields."""
        file = self.preview.score_files[number]
        chosen = plan.options_of(file.name)
        scales = [
            ("", "As they appear"),
            ("percent", "Percentages, from 0 to 100"),
            ("logit", "Logits"),
            ("raw", "Other"),
        ]
        fields = {
            f"column{number}": forms.ChoiceField(
                label="Its scores are in",
                choices=[(name, name) for name in file.columns],
                initial=file.column,
                required=False,
            ),
            f"scale{number}": forms.ChoiceField(label="They are", choices=scales, initial=chosen.scale, required=False),
            f"threshold{number}": NumberField(
                label="It flags a score of at least",
                initial=chosen.threshold,
                required=False,
                help_text="Such as 20%. By default, anything above 50%.",
            ),
            f"lower{number}": forms.BooleanField(
                label="Lower scores mean machine", initial=chosen.lower_is_machine, required=False
            ),
        }
        self.fields.update(fields)
        return file, [self[name] for name in fields]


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


def _rates(data: dict[str, Any]) -> dict[str, Any]:
    """Return the rates that were given, once they are seen to be rates."""
    rates = {name: data[name] for name in ("max_fpr", "cheating_rate") if data[name] is not None}
    ReportOptions(**rates)
    return rates


def _initial(preview: Preview, plan: Plan, entries: list[Entry]) -> dict[str, Any]:
    options = preview.options
    suggested = [entry.id for entry in entries if entry.family not in NOT_SUGGESTED][:3] or [
        entry.id for entry in entries[:1]
    ]
    return {
        "text": options.fields.get("human") or options.layout.column("text"),
        "machine": options.fields.get("machine"),
        "writer": _initial_writer(preview),
        "id": options.fields.get("id"),
        "group": options.fields.get("group"),
        "by": plan.by,
        "entries": suggested if plan.may_guess else plan.entries,
        "max_fpr": f"{100 * plan.max_fpr:g}%",
        "cheating_rate": f"{100 * plan.cheating_rate:g}%",
    }


def _initial_writer(preview: Preview) -> str:
    """Return the choice that stands. If the labels could not be read, none is made for the user."""
    options = preview.options
    if options.label or preview.texts:
        return options.label or AS_READ
    return json.dumps([options.layout.column("label"), options.human[0]]) if len(options.human) == 1 else ""


def _writer_choices(preview: Preview, columns: list[Column]) -> list[tuple[str, str]]:
    """Offer one label for all, the labels as they were read, and each value of each column that could hold labels."""
    choices = [("human", "People wrote all of them"), ("machine", "A machine wrote all of them")]
    if preview.texts and not preview.options.label:
        choices.insert(0, (AS_READ, f"As read above: {preview.human:,} human and {preview.machine:,} machine"))
    elif not preview.options.label:  # or a browser would pick the first, and call every text human
        choices.insert(0, ("", "Choose"))
    for column in columns:
        if 1 < column.distinct <= MAX_LABEL_VALUES:
            choices += [
                (json.dumps([column.name, value]), f"People, where {column.name} is “{value:.40}”, and else a machine")
                for value in sorted(column.values)
            ]
    return choices


def _with_example(column: Column) -> str:
    examples = ", ".join(column.values[: 1 if column.is_prose else 3])
    return f"{column.name} ({examples[:40]}{'…' if len(examples) > 40 or column.distinct > 3 else ''})"


def _with_byline(entry: Entry, entries: list[Entry]) -> str:
    by = f", by {entry.team or entry.owner}" if entry.owner else ""
    return f"{distinct_name(entry, entries)}{by}"
