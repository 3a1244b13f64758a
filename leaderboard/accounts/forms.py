"""The forms of a user's settings."""

from typing import Any

from allauth.account import forms as allauth_forms
from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from allauth.account.utils import filter_users_by_email
from django import forms
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest

from leaderboard.accounts.models import Team, User
from leaderboard.accounts.rates import count_use

DELETION_ATTEMPTS_PER_HOUR = 5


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

    def save(self, request: HttpRequest) -> EmailAddress:
        """Wait for a new address to be confirmed where this user's must be, and otherwise use it now."""
        if settings.ACCOUNT_EMAIL_VERIFICATION == "mandatory" and not self.user.is_staff:
            return super().save(request)
        with transaction.atomic():
            EmailAddress.objects.filter(user=self.user).delete()
            address = EmailAddress.objects.create(user=self.user, email=self.cleaned_data["email"])
            address.set_as_primary()
        messages.success(request, f"Your address is now {address.email}.")
        return address


class DeleteAccountForm(forms.Form):
    """Asks for the password, so that a browser left open or a leaked token cannot delete an account."""

    password = forms.CharField(
        label="Your password",
        label_suffix="",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, request: HttpRequest, *args: Any) -> None:
        super().__init__(*args)
        self.request = request

    def clean_password(self) -> None:
        """Raises `TooOftenError` after too many tries, since this would otherwise be a way to guess passwords."""
        count_use(self.request, "attempts to delete your account", DELETION_ATTEMPTS_PER_HOUR)
        if not self.request.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")
