"""The admin's form for building a release."""

from typing import Any

from django import forms

from evaluator import fixtures


class SeveralFiles(forms.FileInput):
    """A file input that takes several files at once."""

    allow_multiple_selected = True


class FilesField(forms.FileField):
    """A field whose value is a list of uploaded files."""

    widget = SeveralFiles

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file) for file in data or []]


class BuildForm(forms.Form):
    """Takes a recipe with its files, a built release, or the name of a shipped recipe."""

    uploads = FilesField(
        label="Files",
        required=False,
        max_length=200,
        help_text="A .toml recipe with the files that it names, or a built release. Put folders in a zip.",
    )
    shipped = forms.ChoiceField(
        label="Shipped recipe",
        required=False,
        choices=[("", "None: the recipe is in the upload"), *((name, name) for name in fixtures.RECIPES)],
        help_text="It downloads its sources, unless you upload them.",
    )

    def clean(self) -> None:
        if not self.errors and not (self.cleaned_data["uploads"] or self.cleaned_data["shipped"]):
            raise forms.ValidationError("Upload a recipe or a built release, or choose a shipped recipe.")
