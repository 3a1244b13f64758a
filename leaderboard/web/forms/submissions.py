"""The two ways to submit. A valid form holds a pinned `spec`."""

import hashlib
import re
import tempfile
import unicodedata
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.urls import reverse_lazy

from evaluator.errors import Failure, InputError
from evaluator.hub.repos import Repo
from evaluator.packages.code import pin_code
from evaluator.packages.languages import parse_languages
from evaluator.packages.spec import Spec
from evaluator.packages.weights import UnclearClassesError, pin_weights
from evaluator.release.exposure import declarable_sources, seen_sources
from evaluator.release.folder import file_hash
from evaluator.release.manifest import SourceCard
from leaderboard.accounts.models import Team, User
from leaderboard.releases.models import Release
from leaderboard.submissions.models import FAMILIES, Needs, Submission, Visibility
from leaderboard.submissions.training_data import declaration
from leaderboard.workflows import admission, submitting, versioning
from leaderboard.workflows.resubmitting import Entered

# The machine class of a model whose one output rises for human text.
HUMAN_LOGIT = "none"
# The choice that declares training on none of the release's sources.
NO_SOURCE = "none"
# Naming a repository fills in the sources and the languages that its card lists.
READS_CARD = {
    "hx-get": reverse_lazy("training-data"),
    "hx-trigger": "change",
    "hx-include": "#id_trained_on, #id_languages, #card_languages, #id_release",
    "hx-target": "#id_trained_on",
    "hx-swap": "outerHTML",
}
# The fields that a submission stores just as the form shows them.
KEPT_AS_TYPED = ("name", "description", "training_data", "family", "licence", "needs", "allows_private_tests")
# The fields that say where a submission goes, and are no part of it.
VENUE_FIELDS = ("release", "accept_rules")
TICK_PREFIX = "rules-"


def _as_named(repo: Repo) -> str:
    """Write a repository as its submitter did, and not as the commit that it was pinned to."""
    return repo.named if repo.revision == "main" else f"{repo.named}@{repo.revision}"


def _code_box() -> forms.Textarea:
    return forms.Textarea({"rows": 2, "spellcheck": "false"})


class SourcesField(forms.MultipleChoiceField):
    """The release's sources that a detector was trained on, or none of them."""

    def offer(self, sources: list[SourceCard]) -> None:
        """Make the choices those of a release's sources that can be declared."""
        credits = {source.name: source.credit for source in sources}
        labels = {name: f"{name}: {credits[name]}" if credits[name] else name for name in declarable_sources(sources)}
        self.choices = [*labels.items(), (NO_SOURCE, "None of these")]

    def validate(self, value: list[str]) -> None:
        if unknown := [name for name in value if not self.valid_value(name)]:
            known = ", ".join(name for name, _ in cast(Any, self.choices))
            raise forms.ValidationError(f"The release has no source called {unknown[0]!r:.60}. Choose from: {known}.")
        if NO_SOURCE in value and len(set(value)) > 1:
            raise forms.ValidationError("Choose either some of the sources or none of them.")


class SubmissionForm(forms.Form):
    """The fields that every submission has. Once valid, it holds the unsaved `submission` and its pinned `spec`."""

    name = forms.CharField(
        max_length=100,
        required=False,
        help_text="As shown on the board. Use a name again to enter a new version of that detector.",
    )
    description = forms.CharField(max_length=1000, required=False, widget=forms.Textarea({"rows": 2}))
    trained_on = SourcesField(
        label="It was trained on",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="The release's sources that were in its training data, apart from the public splits offered here. "
        "Those that its Hub card names are always counted.",
    )
    training_data = forms.CharField(label="Other training data", max_length=300, required=False)
    languages = forms.CharField(
        label="It is made for these languages",
        max_length=3000,
        required=False,
        widget=forms.TextInput({"autocapitalize": "none"}),
        help_text="Such as en, de, zh, or any. By default, those on its Hub card. It gives no verdict in others.",
    )
    family = forms.ChoiceField(required=False, choices=[("", "As it appears"), *zip(FAMILIES, FAMILIES, strict=True)])
    licence = forms.RegexField(
        r"^[\w.+ -]*\Z", max_length=50, required=False, strip=True, help_text="Such as mit. By default, the Hub's."
    )
    needs = forms.ChoiceField(label="It needs", required=False, choices=Needs.choices)
    team = forms.ModelChoiceField(Team.objects.none(), required=False, to_field_name="name", empty_label="Just me")
    allows_private_tests = forms.BooleanField(
        label="Let other users run it on their own texts",
        required=False,
        help_text="They see its scores, and never its files. You learn nothing of their texts. Public weights on the "
        "Hub need no such leave.",
    )
    private = forms.BooleanField(
        label="Keep the result private until I publish it",
        required=False,
        help_text="It still counts towards your quota, and towards the attempts that the board shows.",
    )
    release = forms.CharField(
        required=False,
        widget=forms.HiddenInput,
        help_text="The name of a shared task. By default, the current release.",
    )
    accept_rules = forms.BooleanField(
        label="I accept these rules", required=False, help_text="Needed once for a shared task that has rules."
    )
    spec: Spec
    submission: Submission
    _fingerprint: str | None = None

    def __init__(self, user: User, *args: Any, asks_to_replace: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if asks_to_replace:  # a page can ask, and a program is told in its answer
            tick = forms.CheckboxInput({"required": True})
            self.fields["replace"] = forms.BooleanField(label="Replace that version", required=False, widget=tick)
        self.label_suffix = ""
        self.user = user
        cast(Any, self.fields["team"]).queryset = user.teams.all()
        name = (self.data if self.is_bound else self.initial).get("release", "").replace("\0", "")
        self.venue = Release.public().filter(name=name).first() if name else Release.current()
        self.sources = self.venue.manifest.sources if self.venue else []
        self.rules = self.venue.rules if self.venue and admission.must_accept_rules(user, self.venue) else ""
        # The box says which words it stood under, in case the organiser changes them before the form is sent.
        self._tick = TICK_PREFIX + hashlib.sha256(self.rules.encode()).hexdigest()[:16]
        self.fields["accept_rules"].widget.attrs |= {"value": self._tick, "required": True}
        cast(SourcesField, self.fields["trained_on"]).offer(self.sources)

    @classmethod
    def values_of(cls, submission: Submission) -> dict[str, Any]:
        """Return what to fill the form with, to submit a detector again. A file has to be chosen anew."""
        spec = submission.spec
        values = {name: getattr(submission, name) for name in KEPT_AS_TYPED}
        reference = _as_named(spec.repo) if spec.repo else ""
        task = Release.objects.filter(is_task=True, runs__submission=submission).first()
        release = task or Release.current()
        sources = release.manifest.sources if release else []
        denies_all = set(submission.not_trained_on) >= set(declarable_sources(sources))
        values["trained_on"] = seen_sources(sources, submission.trained_on) or ([NO_SOURCE] if denies_all else [])
        return values | {
            "release": task.name if task else "",
            "team": submission.team and submission.team.name,
            "languages": ", ".join(submission.languages),
            "private": submission.visibility != Visibility.PUBLIC,
            "model": reference,
            "repository": reference,
            "entry": spec.entry,
            "scale": spec.scale,
            "direction": {True: "higher", False: "lower", None: ""}[spec.higher_is_machine],
            "models": "\n".join(_as_named(model) for model in spec.models if isinstance(model, Repo)),
            "requirements": "\n".join(spec.requirements),
        }

    @property
    def given(self) -> list[str]:
        """The names of the submission's fields that were filled in."""
        given = [name for name, value in self.cleaned_data.items() if value]
        return [*given, "not_trained_on"] if "trained_on" in given else given

    def replacement(self) -> str:
        """Warn of the row on the board that this would replace, going by the fields as they stand, valid or not."""
        if self.venue is None or self["private"].value():
            return ""
        team = self.user.teams.filter(name=(self["team"].value() or "").replace("\0", "")).first()
        typed = Submission(owner=self.user, team=team, name=" ".join((self["name"].value() or "").split()))
        new = getattr(self, "submission", typed)  # which may have taken its repository's name
        row = versioning.row_replaced_by(new, self.venue) if typed.name or not new.upload else None
        if row is None or Submission.objects.filter(pk=row.submission, fingerprint=self._fingerprint).exists():
            return ""
        return versioning.replacement_warning(row)

    def enter(self) -> Entered:
        """Record that the rules were accepted, and queue the detector of a valid form."""
        if self.venue and self.rules:
            admission.accept_rules(self.user, self.venue)
        return submitting.enter(self.submission, self.spec, self.given, self.venue)

    def clean_release(self) -> str:
        try:
            admission.release_to_enter(self.cleaned_data["release"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        return self.cleaned_data["release"]

    def clean_accept_rules(self) -> bool:
        if not (self.venue and self.rules):
            return False
        sent = str(self.data.get("accept_rules", "")).lower()  # Django would take even "no" for a tick
        if sent in (self._tick, "true", "on", "yes", "1"):
            return True
        if sent.startswith(TICK_PREFIX):
            raise forms.ValidationError("The rules have changed since you opened this page. Read them again.")
        raise forms.ValidationError(admission.ask_to_accept(self.venue))

    def clean_languages(self) -> list[str]:
        try:
            return parse_languages(self.cleaned_data["languages"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def clean(self) -> None:
        """Make the submission, and pin its detector. Pinning may ask the Hub, so it waits until all else is valid."""
        if self.errors:
            return
        fields = {name: self.cleaned_data[name] for name in SubmissionForm.base_fields if name not in VENUE_FIELDS}
        fields["visibility"] = Visibility.PRIVATE if fields.pop("private") else Visibility.PUBLIC
        fields["name"] = " ".join(fields["name"].split())
        fields["licence"] = fields["licence"].lower()
        fields["needs"] = fields["needs"] or Needs.ANY
        fields |= declaration(fields["trained_on"], self.sources)
        self.submission = Submission(owner=self.user, **fields)
        try:
            self.spec = self.pin()
        except (InputError, Failure) as error:
            self.refuse(error)
        else:
            default_name = (
                self.spec.repo.id if self.spec.repo else self.spec.entry or Path(self.submission.upload.name or "").stem
            )
            self.submission.name = self.submission.name or default_name[:200]
            self._fingerprint = self.spec.fingerprint(self.submission.upload_sha256)
            if "replace" in self.fields and not self.cleaned_data["replace"] and (warning := self.replacement()):
                again = " Choose the file again too." if self.submission.upload else ""
                self.add_error("replace", f"{warning} Tick the box, or choose another name.{again}")

    def pin(self) -> Spec:
        """Fix exactly which files the detector consists of, and return its spec."""
        raise NotImplementedError

    def pin_upload(self, upload: UploadedFile, max_bytes: float, pin: Callable[[Path], Spec]) -> Spec:
        """Attach an upload to the submission under a safe name, and return what `pin` makes of a copy of it."""
        if (upload.size or 0) > max_bytes:
            raise InputError(f"The upload is larger than {max_bytes / 1e6:g} MB.")
        name = Path(re.sub(r"[^\w.-]", "_", unicodedata.normalize("NFC", str(upload.name))))
        upload.name = name.stem.encode()[:150].decode(errors="ignore") + name.suffix[:10]  # a file system counts bytes
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, upload.name)
            with path.open("wb") as file:
                file.writelines(upload.chunks())
            self.submission.upload = upload
            self.submission.upload_sha256 = file_hash(path)
            return pin(path)

    def refuse(self, error: Exception) -> None:
        """Show on the form why the detector could not be pinned."""
        self.add_error(None, str(error))


class ClassesField(forms.MultipleChoiceField):
    """The classes that mean machine. A model's classes are known only once it is pinned, and are checked there."""

    def valid_value(self, value: str) -> bool:
        return value == HUMAN_LOGIT or bool(re.fullmatch(r"[0-9]{1,4}", value))


class ModelForm(SubmissionForm):
    """Submits weights that our own code runs: a model on the Hub, or a zip of one."""

    model = forms.CharField(
        label="Hub model",
        max_length=500,
        required=False,
        help_text="A public classifier, adapter or trained detector: org/name, org/name@revision, or its address.",
        widget=forms.TextInput(
            {"placeholder": "openai-community/roberta-base-openai-detector", "autocapitalize": "none"} | READS_CARD
        ),
    )
    upload = forms.FileField(
        label="Or a zip of its folder",
        max_length=150,
        required=False,
        help_text="Such as the folder that detectboard train writes.",
        widget=forms.FileInput({"accept": ".zip"}),
    )
    machine_classes = ClassesField(required=False, widget=forms.CheckboxSelectMultiple)
    classes_of = forms.CharField(required=False, widget=forms.HiddenInput)
    field_order = ["model", "upload", "machine_classes"]

    def pin(self) -> Spec:
        model, upload = self.cleaned_data["model"], self.cleaned_data["upload"]
        picked = self.cleaned_data["machine_classes"]
        if bool(model) == bool(upload):
            raise InputError("Either name a Hub model or upload a zip.")
        if self.cleaned_data["classes_of"] not in ("", model):  # the model was changed after the classes were picked
            picked = []
        if HUMAN_LOGIT in picked and len(picked) > 1:
            raise InputError("The model's output cannot rise for both machine and human text. Pick one.")
        classes = [int(value) for value in picked if value != HUMAN_LOGIT] if picked else None
        pin = partial(pin_weights, machine_classes=classes, max_bytes=settings.MAX_MODEL_BYTES)
        return self.pin_upload(upload, settings.MAX_WEIGHTS_BYTES, pin) if upload else pin(model)

    def refuse(self, error: Exception) -> None:
        """Show why the model could not be pinned. If its machine class is unclear, offer its classes to pick from."""
        if not isinstance(error, UnclearClassesError):
            self.add_error("upload" if self.cleaned_data["upload"] else "model", str(error))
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
        again = " Choose the zip again too." if self.cleaned_data["upload"] else ""
        self.add_error("machine_classes", f"{error}{again}")


class CodeForm(SubmissionForm):
    """Submits a Python entry point, uploaded or in a Hub repository."""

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
        widget=forms.TextInput(READS_CARD),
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
        widget=_code_box(),
        help_text="One on each line. They are fetched beforehand, since the sandbox has no network.",
    )
    requirements = forms.CharField(
        max_length=5000,
        required=False,
        widget=_code_box(),
        help_text="One on each line, wheels only. torch, transformers, scikit-learn and xgboost are there already.",
    )
    field_order = ["upload", "repository", "entry", "scale", "direction", "models", "requirements"]

    def pin(self) -> Spec:
        upload, repository = self.cleaned_data["upload"], self.cleaned_data["repository"]
        if bool(upload) == bool(repository):
            raise InputError("Either upload the code or name a Hub repository that holds it.")
        if repository:
            return self._pin(repository)
        # A lone file is the entry point's module, even if a browser saved it as "detector (1).py".
        module = unicodedata.normalize("NFC", self.cleaned_data["entry"]).partition(":")[0].removesuffix(".py")
        if upload.name.lower().endswith(".py") and re.fullmatch(r"[\w-]{1,60}", module):
            upload.name = f"{module}.py"
        return self.pin_upload(upload, settings.MAX_UPLOAD_BYTES, self._pin)

    def _pin(self, source: str | Path) -> Spec:
        data = self.cleaned_data
        return pin_code(
            source,
            data["entry"],
            models=data["models"].replace(",", " ").split(),
            requirements=data["requirements"].splitlines(),
            scale=data["scale"] or None,
            higher_is_machine={"higher": True, "lower": False}.get(data["direction"]),
            max_bytes=settings.MAX_MODEL_BYTES,
        )
