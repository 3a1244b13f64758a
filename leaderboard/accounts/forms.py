from typing import Any

from allauth.account import forms as allauth_forms
from allauth.account.adapter import get_adapter
from allauth.account.utils import filter_users_by_email
from django import forms

from leaderboard.accounts.models import Team, User


class TokenForm(forms.Form):
    label = forms.CharField(label="What it is for", max_length=50, label_suffix="")

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.user = user

    def clean_label(self) -> str:
        """The page that shows a new token is the answer to this form, so reloading it sends the form again."""
        if self.user.tokens.filter(name=(label := self.cleaned_data["label"])).exists():
            raise forms.ValidationError("You have a token for that already. If you did not copy it, revoke it first.")
        return label


class TeamForm(forms.ModelForm):
    class Meta:
        model = Team
        fields = ["name"]
        labels = {"name": "A new team's name"}


class AddEmailForm(allauth_forms.AddEmailForm):
    """allauth lets a user add another's address unverified, and even make it their primary one."""

    def clean_email(self) -> str:
        if filter_users_by_email(email := super().clean_email()):
            raise get_adapter().validation_error("email_taken")
        return email
