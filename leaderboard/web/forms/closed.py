"""The admin's form for a closed detector."""

from typing import Any

from django import forms

from evaluator import fixtures
from evaluator.errors import InputError
from evaluator.packages.http import MAX_DESCRIPTION_BYTES, parse_description, read_description
from evaluator.release.exposure import protected_suites
from evaluator.release.roles import overall_suites
from evaluator.release.slices import MIN_GROUPS
from leaderboard.closed.planning import KEY_SUFFIX, Plan, make_plan
from leaderboard.releases.models import Release


class ClosedForm(forms.Form):
    """Describes a detector and sizes its sample. A valid form has a `plan`, and has sent nothing."""

    shipped = forms.ChoiceField(label="Detector", required=False)
    description = forms.CharField(
        label="Description",
        required=False,
        max_length=MAX_DESCRIPTION_BYTES,
        widget=forms.Textarea({"rows": 6, "spellcheck": "false"}),
        help_text=f"In TOML. Workers read the key from the variable that it names, which must end in {KEY_SUFFIX}.",
    )
    suites = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple({"class": "choices"}),
        error_messages={"required": "Choose at least one suite."},
    )
    size = forms.IntegerField(
        label="Groups from each suite",
        min_value=MIN_GROUPS,
        initial=100,
        help_text="A group is a human text with its machine counterparts. A larger sample holds every smaller one.",
        error_messages={"min_value": f"Figures on fewer than {MIN_GROUPS} groups say too much about single texts."},
    )
    afresh = forms.BooleanField(
        label="Ask again about texts that are already paid for",
        label_suffix="",
        required=False,
        help_text="For when the vendor has changed its model.",
    )

    plan: Plan | None = None

    def __init__(self, release: Release, *args: Any) -> None:
        super().__init__(*args)
        self.release = release
        fields: dict[str, Any] = self.fields
        shipped = [(name, read_description(path).name) for name, path in fixtures.HTTP_DESCRIPTIONS.items()]
        fields["shipped"].choices = [("", "The one described below"), *shipped]
        protected = protected_suites(release.manifest)
        fields["suites"].choices = [
            (suite.name, f"{suite.title} (fresh or sealed)" if suite.name in protected else suite.title)
            for suite in release.suites
        ]
        fields["suites"].initial = [
            suite.name for suite in overall_suites(release.manifest) if suite.name not in protected
        ]

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors:
            return
        if bool(data["shipped"]) == bool(data["description"]):
            raise forms.ValidationError("Either choose a detector or give a description, and not both.")
        try:
            if data["shipped"]:
                description = read_description(fixtures.HTTP_DESCRIPTIONS[data["shipped"]])
            else:
                description = parse_description(data["description"], "The description")
            self.plan = make_plan(self.release, description, data["suites"], data["size"], afresh=data["afresh"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
