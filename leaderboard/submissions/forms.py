"""The two ways to submit. A valid form holds a pinned `spec`."""

import re
import tempfile
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from evaluator.errors import Failure, InputError
from evaluator.packages.pinning import UnclearClassesError, pin_classifier, pin_code
from evaluator.packages.spec import Spec
from evaluator.releases.folder import file_hash
from leaderboard.submissions.models import Submission

HUMAN_LOGIT = "none"


def _lines(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "spellcheck": "false"})


class SubmissionForm(forms.Form):
    name = forms.CharField(max_length=100, required=False, help_text="As shown on the board.")
    description = forms.CharField(max_length=1000, required=False, widget=forms.Textarea({"rows": 2}))
    training_data = forms.CharField(
        max_length=300, required=False, help_text="The corpora it was trained on, so that readers can judge overlap."
    )
    spec: Spec
    submission: Submission

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""

    def clean(self) -> None:
        if self.errors:
            return
        self.submission = Submission(**{name: self.cleaned_data[name] for name in SubmissionForm.base_fields})
        try:
            self.spec = self.pin()
        except (InputError, Failure) as error:
            self.refuse(error)
        else:
            default_name = self.spec.repo.id if self.spec.repo else self.spec.entry
            self.submission.name = self.submission.name or default_name[:200]

    def pin(self) -> Spec:
        raise NotImplementedError

    def refuse(self, error: Exception) -> None:
        self.add_error(None, str(error))


class ClassesField(forms.MultipleChoiceField):
    """Its choices are a model's classes, which are known only once the model is pinned, and are checked there."""

    def valid_value(self, value: str) -> bool:
        return value == HUMAN_LOGIT or bool(re.fullmatch(r"[0-9]{1,4}", value))


class ModelForm(SubmissionForm):
    model = forms.CharField(
        label="Hub model",
        max_length=500,
        help_text="A public sequence classifier: org/name, org/name@revision, or the address of its page.",
        widget=forms.TextInput(
            {"placeholder": "openai-community/roberta-base-openai-detector", "autocapitalize": "none"}
        ),
    )
    machine_classes = ClassesField(required=False, widget=forms.CheckboxSelectMultiple)
    classes_of = forms.CharField(required=False, widget=forms.HiddenInput)
    field_order = ["model", "machine_classes"]

    def pin(self) -> Spec:
        model, picked = self.cleaned_data["model"], self.cleaned_data["machine_classes"]
        if self.cleaned_data["classes_of"] not in ("", model):  # the model was changed after the classes were picked
            picked = []
        if HUMAN_LOGIT in picked and len(picked) > 1:
            raise InputError("The model's output cannot rise for both machine and human text. Pick one.")
        classes = [int(value) for value in picked if value != HUMAN_LOGIT] if picked else None
        return pin_classifier(model, classes, settings.MOST_MODEL_BYTES)

    def refuse(self, error: Exception) -> None:
        if not isinstance(error, UnclearClassesError):
            self.add_error("model", str(error))
            return
        field: Any = self.fields["machine_classes"]
        if len(error.names) == 1:
            self["machine_classes"].label = "What does a high output mean?"
            field.choices = [("0", "Machine-written"), (HUMAN_LOGIT, "Human-written")]
        else:
            self["machine_classes"].label = "Which classes mean machine-written?"
            field.choices = [(str(index), f"Class {index}: {name:.60}") for index, name in enumerate(error.names)]
        self.data = {name: self.data.get(name) for name in self.fields} | {
            "machine_classes": [],
            "classes_of": self.cleaned_data["model"],
        }
        self.add_error("machine_classes", str(error))


class CodeForm(SubmissionForm):
    upload = forms.FileField(
        label="Code",
        max_length=150,
        required=False,
        help_text="One .py file, a zip or a wheel.",
        widget=forms.FileInput({"accept": ".py,.zip,.whl"}),
    )
    repository = forms.CharField(
        label="Or a Hub repository",
        max_length=500,
        required=False,
        help_text="One that holds the code and its weights.",
    )
    entry = forms.CharField(
        label="Entry point",
        max_length=200,
        help_text="module:callable. A function from a list of texts to a list of scores, or a class built once.",
        widget=forms.TextInput({"placeholder": "detector:score", "autocapitalize": "none"}),
    )
    scale = forms.ChoiceField(
        label="Its scores are",
        required=False,
        choices=[
            ("", "As the code declares (by default, probabilities)"),
            ("probability", "Probabilities"),
            ("logit", "Logits"),
            ("raw", "Raw numbers"),
        ],
    )
    direction = forms.ChoiceField(
        label="Machine text scores",
        required=False,
        choices=[("", "As the code declares (by default, higher)"), ("higher", "Higher"), ("lower", "Lower")],
    )
    models = forms.CharField(
        label="Hub models it loads",
        max_length=2000,
        required=False,
        widget=_lines(2),
        help_text="One on each line. They are fetched beforehand, since the sandbox has no network.",
    )
    requirements = forms.CharField(
        max_length=5000,
        required=False,
        widget=_lines(2),
        help_text="One on each line, wheels only. torch, transformers, scikit-learn and xgboost are there already.",
    )
    field_order = ["upload", "repository", "entry", "scale", "direction", "models", "requirements"]

    def pin(self) -> Spec:
        upload, repository = self.cleaned_data["upload"], self.cleaned_data["repository"]
        if bool(upload) == bool(repository):
            raise InputError("Either upload the code or name a Hub repository that holds it.")
        if repository:
            return self._pin(repository)
        if upload.size > settings.MOST_UPLOAD_BYTES:
            raise InputError(f"The upload is larger than {settings.MOST_UPLOAD_BYTES / 1e6:g} MB.")
        upload.name = self._stored_name(upload)
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, upload.name)).open("wb") as file:
                file.writelines(upload.chunks())
            self.submission.upload, self.submission.upload_sha256 = upload, file_hash(path)
            return self._pin(path)

    def _stored_name(self, upload: UploadedFile) -> str:
        """A lone file is the entry point's module, even if a browser saved it as "detector (1).py"."""
        name, module = Path(str(upload.name)), self.cleaned_data["entry"].partition(":")[0].removesuffix(".py")
        if name.suffix.lower() == ".py" and re.fullmatch(r"[\w-]{1,60}", module):
            return f"{module}.py"
        return re.sub(r"[^\w.-]", "_", name.name, flags=re.ASCII)

    def _pin(self, source: str | Path) -> Spec:
        data = self.cleaned_data
        return pin_code(
            source,
            data["entry"],
            models=data["models"].replace(",", " ").split(),
            requirements=data["requirements"].splitlines(),
            scale=data["scale"] or None,
            higher_is_machine={"higher": True, "lower": False}.get(data["direction"]),
            most_bytes=settings.MOST_MODEL_BYTES,
        )
