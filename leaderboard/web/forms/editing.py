"""The form that changes a submission once it is in."""

from typing import Any, cast

from django import forms

from leaderboard.accounts.models import Team, User
from leaderboard.submissions.models import Submission


class EditForm(forms.Form):
    """Its cleaned data are the arguments of `workflows.editing.edit`."""

    name = forms.CharField(max_length=200, help_text="All its versions are renamed. A frozen board keeps the old name.")
    description = forms.CharField(max_length=1000, required=False, widget=forms.Textarea({"rows": 4}))
    team = forms.ModelChoiceField(
        Team.objects.none(),
        required=False,
        to_field_name="name",
        empty_label="Just me",
        help_text="All its versions move, private ones too, and count towards the team's quota. This cannot be undone.",
        error_messages={"invalid_choice": "You are in no team of that name."},
    )

    def __init__(self, user: User, submission: Submission, data: Any = None) -> None:
        super().__init__(data, initial=self.values_of(submission), label_suffix="")
        teams = user.teams.all()
        cast(Any, self.fields["team"]).queryset = teams
        self.can_move = submission.team is None and teams.exists()

    @staticmethod
    def values_of(submission: Submission) -> dict[str, str]:
        """Return the values that change nothing."""
        return {"name": submission.name, "description": submission.description}

    def clean_name(self) -> str:
        return " ".join(self.cleaned_data["name"].split())
