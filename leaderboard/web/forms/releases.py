"""The admin's forms for building a release and for growing one."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, cast, get_args

from django import forms

from evaluator import fixtures
from evaluator.building.growth.additions import next_name
from evaluator.building.growth.one_step import Addition
from evaluator.building.recipe import TaskName, read_recipe
from evaluator.errors import InputError
from evaluator.records import Json
from evaluator.release.manifest import NAME_PATTERN
from leaderboard.releases.models import Release

NAME_ERROR = {"invalid": "Use at most 50 lower-case letters, digits, dots, underscores and hyphens."}
MAX_RECIPE_BYTES = 10**6


def _require_free(name: str) -> None:
    taken = set(Release.public().values_list("name", flat=True))
    if name in taken:
        raise forms.ValidationError(
            f"A release called {name} is already published. Give this one another name, such as "
            f"{next_name(name, taken)}."
        )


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
    name = forms.RegexField(
        NAME_PATTERN,
        required=False,
        validators=[_require_free],
        error_messages=NAME_ERROR,
        help_text="By default, the recipe's. A built release keeps its own.",
    )
    afresh = forms.BooleanField(
        label="Prepare every text again",
        required=False,
        help_text="Otherwise a recipe that only adds to the current release keeps that release's texts as they are.",
    )

    def clean(self) -> None:
        if self.errors:
            return
        if not (self.cleaned_data["uploads"] or self.cleaned_data["shipped"]):
            raise forms.ValidationError("Upload a recipe or a built release, or choose a shipped recipe.")
        if self.cleaned_data["name"]:
            return
        name, current = self._name_in_recipe(), Release.current()
        # Uploads may only add to the current release, and then the worker picks the next free name.
        is_like_current = current is not None and f"{current.name}.".startswith(f"{name}.")
        if self.cleaned_data["afresh"] or not (self.cleaned_data["uploads"] and is_like_current):
            try:
                _require_free(name)
            except forms.ValidationError as error:
                self.add_error("name", error)

    def _name_in_recipe(self) -> str:
        """Return the recipe's name, if that is plain to see. The worker reads zips, and explains a faulty recipe."""
        if shipped := self.cleaned_data["shipped"]:
            return read_recipe(fixtures.RECIPES[shipped]).name
        for upload in self.cleaned_data["uploads"]:
            if upload.name.lower().endswith(".toml") and upload.size <= MAX_RECIPE_BYTES:
                with suppress(ValueError, RecursionError):
                    return str(tomllib.loads(b"".join(upload.chunks()).decode()).get("name", ""))
        return ""

    @property
    def options(self) -> Json:
        """The options of `release build` that were chosen."""
        return {name: self.cleaned_data[name] for name in ("name", "afresh") if self.cleaned_data[name]}


class GrowForm(forms.Form):
    """Takes what a release grows by: a table, a recipe of additions with its files, or a model."""

    uploads = FilesField(
        label="Files",
        required=False,
        max_length=200,
        help_text="One table of texts, or a .toml recipe of additions with the files that it names.",
    )
    generator = forms.CharField(
        label="Written by",
        required=False,
        max_length=100,
        help_text="The model that wrote the machine texts of the table: all of its texts, unless it has labels.",
    )
    model = forms.CharField(
        label="Or a model to write new texts",
        required=False,
        max_length=100,
        help_text="A Hub id, which a worker runs, or the model's name at the endpoint.",
    )
    endpoint = forms.URLField(
        required=False,
        max_length=300,
        assume_scheme="https",
        help_text="An OpenAI-compatible server. It is sent hidden text, and that is recorded under your name.",
    )
    task = forms.ChoiceField(
        required=False, choices=[("", "As the suite's own generators"), *((name, name) for name in get_args(TaskName))]
    )
    suite = forms.ChoiceField(required=False, help_text="A recipe names its own.")
    new_suite = forms.RegexField(
        NAME_PATTERN,
        label="As a new suite named",
        required=False,
        error_messages=NAME_ERROR,
        help_text="An unranked one, with that suite's human texts. Use it for texts much shorter than the suite's.",
    )
    public = forms.BooleanField(
        label="Put the generator's texts in the public splits too",
        required=False,
        help_text="Otherwise the public splits stay as they are, with the thresholds and baselines fitted on them.",
    )
    name = forms.RegexField(
        NAME_PATTERN,
        label="The successor's name",
        required=False,
        validators=[_require_free],
        error_messages=NAME_ERROR,
    )

    def __init__(self, release: Release, *args: Any, may_send_hidden_text: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        derived = {suite["name"] for suite in (release.manifest.recipe or {}).get("suites", []) if "of" in suite}
        suites = [(suite.name, suite.title) for suite in release.suites if suite.name not in derived]
        self.suite_count = len(suites)
        cast(forms.ChoiceField, self.fields["suite"]).choices = [("", "---------"), *suites]
        taken = Release.public().values_list("name", flat=True)
        self.fields["name"].widget.attrs["placeholder"] = next_name(release.name, list(taken))
        if not may_send_hidden_text:
            del self.fields["endpoint"]

    def clean(self) -> None:
        if self.errors:
            return
        names = [Path(upload.name) for upload in self.cleaned_data["uploads"]]
        is_packed = any(name.suffix.lower() == ".zip" for name in names)
        file = next((name for name in names if name.suffix.lower() == ".toml"), names[0] if names else None)
        try:
            addition = Addition(file=file, **self.options)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        if not (addition.is_recipe or is_packed or addition.suite or self.suite_count == 1):
            self.add_error("suite", "Choose the suite to add to.")

    @property
    def options(self) -> Json:
        """The options of `release grow` that were chosen."""
        return {name: value for name, value in self.cleaned_data.items() if value and name != "uploads"}
