"""The choices on a private test's preview."""

import json
from typing import Any, cast

from django import forms
from django.http import QueryDict

from evaluator.data.layout import CLASS_NAMES
from evaluator.local.upload_records import Column, DataOptions, Preview
from leaderboard.private_tests.offer import distinct_name, offered
from leaderboard.private_tests.records import Plan, ScoreOptions
from leaderboard.results.roster import Entry
from leaderboard.web.forms.private_tests import NumberField, rates_in
from leaderboard.workflows.private_tests import requests

MAX_LABEL_VALUES, MAX_BREAKDOWN_VALUES = 12, 30
AS_READ = "as read"
# Families whose members are there to be beaten, or take minutes for each hundred texts.
NOT_SUGGESTED = ("Trivial", "LLM judge")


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
        return Plan(data=options, entries=data["entries"], by=data["by"], items=items, **rates_in(data), starts=starts)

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
