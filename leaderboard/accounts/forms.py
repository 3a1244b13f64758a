"""The forms of a user's settings."""

from typing import Any

from allauth.account import forms as allauth_forms
from allauth.account.adapter import get_adapter
from allauth.account.utils import filter_users_by_email
from django import forms

from leaderboard.accounts.models import Team, User


class TokenForm(forms.Form):
    """Asks what a new API token is for."""

    label = forms.CharField(label="What it is for", max_length=50, label_suffix="")

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.user = user

    def clean_label(self) -> str:
        """Refuse a label that is in use, since reloading the page that shows a new token sends this form again."""
        label = self.cleaned_data["label"]
        if self.user.tokens.filter(name=label).exists():
            raise forms.ValidationError("You have a token for that already. If you did not copy it, revoke it first.")
        return label


class TeamForm(forms.ModelForm):
    """Asks for a new team's name."""

    class Meta:
        model = Team
        fields = ["name"]
        labels = {"name": "A new team's name"}


class AddEmailForm(allauth_forms.AddEmailForm):
    """Refuses an address that another user has. allauth would let it be added unverified, and even made primary."""

    def clean_email(self) -> str:
        email = super().clean_email()
        if filter_users_by_email(email):
            raise get_adapter().validation_error("email_taken")
        return email
