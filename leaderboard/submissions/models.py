"""Submissions, which are pinned detectors, and their runs on each release."""

import uuid
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from pydantic import Field

from detectors.protocol import Precision
from detectors.registry import BUILTINS
from evaluator.errors import Reason
from evaluator.hub.repos import Repo
from evaluator.integrity.outcomes import Outcomes
from evaluator.metrics.bootstrap import Interval
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.languages import languages_of
from evaluator.packages.spec import Spec
from evaluator.records import Record
from evaluator.reporting.findings import Findings
from evaluator.scoring.provenance import Provenance
from leaderboard.accounts.models import Team
from leaderboard.cache_version import PublicModel, PublicQuerySet
from leaderboard.fields import record_field
from leaderboard.releases.models import Release

# Readers are told whether an entry is weights alone or code, because code can hold a lookup table.
KINDS = {
    "builtin": "baseline",
    "classifier": "weights",
    "trained": "weights",
    "code": "code",
    "predictions": "predictions",
}


def upload_path(submission: Submission, name: str) -> str:
    return f"uploads/{uuid.uuid4().hex}/{name}"


FAMILIES = [*dict.fromkeys(builtin.family for builtin in BUILTINS.values()), "Other"]


class Visibility(models.TextChoices):
    PUBLIC = "public"
    PRIVATE = "private"
    WITHDRAWN = "withdrawn"


class Needs(models.TextChoices):
    ANY = "any", "A GPU if there is one"
    GPU = "gpu", "A GPU"
    CPU = "cpu", "Only a CPU"


class Upstream(models.TextChoices):
    CHANGED = "changed"
    GONE = "gone"


def belongs_to(user: Any, path: str = "") -> models.Q:
    """Matches a user's own submissions and their teams'. `path` leads to the submission.

    What they submitted for a team is the team's, and stays with it if they leave, unless nobody else is left.
    """
    has_no_team = models.Q(**{f"{path}team": None}) | models.Q(**{f"{path}team__in": Team.objects.filter(members=None)})
    own = models.Q(**{f"{path}owner": user}) & has_no_team
    return own | models.Q(**{f"{path}team__in": user.teams.all()})


def sees_every_submission(user: Any) -> bool:
    return user.has_perm("submissions.view_submission") or user.has_perm("submissions.change_submission")


class Submission(PublicModel):
    """A pinned detector. Baselines have no owner, and all but those behind an endpoint have a `builtin` name."""

    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="submissions"
    )
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="submissions")
    builtin = models.CharField(max_length=50, blank=True)
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    training_data = models.CharField(max_length=300, blank=True)
    trained_on: models.JSONField[list[str]] = models.JSONField(
        default=list, help_text="Names of sources and Hub data sets."
    )
    not_trained_on: models.JSONField[list[str]] = models.JSONField(
        default=list, help_text="The sources that its submitter was offered and denied."
    )
    languages: models.JSONField[list[str]] = models.JSONField(
        default=list, help_text="The codes of the languages that it is made for."
    )
    family = models.CharField(max_length=20, default="Other")
    licence = models.CharField(max_length=50, blank=True)
    visibility = models.CharField(max_length=10, choices=Visibility, default=Visibility.PUBLIC)
    taken_down = models.BooleanField(default=False, help_text="Whether its owner has ever taken it off a board.")
    flag = models.CharField(max_length=500, blank=True, help_text="A warning from staff, shown with the entry.")
    hidden_because = models.CharField(max_length=500, blank=True, help_text="Why staff took it off the board.")
    spec: Spec = record_field(Spec)
    upload = models.FileField(upload_to=upload_path, max_length=300, blank=True)
    upload_sha256 = models.CharField(max_length=64, blank=True)
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True, help_text="Equal for identical detectors.")
    needs_sandbox = models.BooleanField()
    allows_private_tests = models.BooleanField(
        default=False, help_text="Whether its owner lets other users run its code or upload on their own texts."
    )
    needs = models.CharField(max_length=3, choices=Needs, default=Needs.ANY)
    upstream = models.CharField(max_length=10, choices=Upstream, blank=True, help_text="What became of it on the Hub.")
    upstream_checked_at = models.DateTimeField(default=timezone.now, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)

    private_fields = frozenset({"upstream_checked_at"})

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["builtin"], condition=~models.Q(builtin=""), name="one_per_builtin")
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])

    def versions(self) -> models.QuerySet[Submission]:
        """The submissions of this name from its team, or from its owner alone. This one is among them."""
        held = Submission.objects.filter(team=self.team_id)
        if not self.team_id:
            held = held.filter(owner=self.owner_id)
        # Databases do not agree with Python, which the board goes by, on the case of letters outside ASCII.
        same = [pk for pk, name in held.values_list("pk", "name") if name.casefold() == self.name.casefold()]
        return Submission.objects.filter(pk__in=same)

    @property
    def kind(self) -> str:
        return KINDS[self.spec.kind]

    @property
    def is_predictions(self) -> bool:
        """Whether it is a file of scores for the texts that one shared task handed out, with nothing to run."""
        return self.spec.kind == "predictions"

    @property
    def needs_leave(self) -> bool:
        """Whether private tests may run it only if its owner allows: it is code, or weights that were uploaded."""
        return self.spec.kind == "code" or (self.spec.kind in ("classifier", "trained") and bool(self.upload))

    def describe(self, spec: Spec) -> None:
        """Fill in from the spec, keeping whatever the submitter declared."""
        self.spec, self.needs_sandbox = replace(spec, path=None), spec.needs_sandbox
        self.fingerprint = spec.fingerprint(self.upload_sha256)
        member = spec.member
        if self.is_predictions:
            self.needs = Needs.CPU
        elif member and member.needs_gpu:
            self.needs = Needs.GPU
        elif member:
            self.needs = Needs.ANY if member.uses_gpu else Needs.CPU
        on_cards = [name for repo in (spec.repo, *spec.models) if isinstance(repo, Repo) for name in repo.datasets]
        if self.owner_id and on_cards:
            self.trained_on = sorted({*self.trained_on, *on_cards})
        self.languages = self.languages or languages_of(spec)
        self.licence = self.licence or (spec.repo.licence if spec.repo else "")
        if member:
            self.family = member.family
            self.trained_on = sorted({*self.trained_on, *member.trained_on})
        elif not self.family:
            self.family = "Other" if spec.entry or self.is_predictions else "Encoder"


class State(models.TextChoices):
    QUEUED = "queued", "Queued"
    TRAINING = "training", "Training on public text"
    CHECKING = "checking", "Checking on public text"
    CONFIRM = "confirm", "Waiting for your confirmation"
    SCORING = "scoring", "Scoring hidden text"
    HELD = "held", "Scored, and held until the reveal"
    RANKED = "ranked", "Ranked"
    FAILED = "failed", "Failed"
    CANCELLED = "cancelled", "Cancelled"


WORKING = (State.QUEUED, State.TRAINING, State.CHECKING, State.SCORING)
UNFINISHED = (*WORKING, State.CONFIRM)
_LISTED = models.Q(submission__visibility=Visibility.PUBLIC, submission__hidden_because="")
PLATFORM_REASONS = [reason.name for reason in Reason if reason.platform]


class PublicCheck(Record):
    """What the public check settled for the rest of a run, and what it measured on `texts` of the `dev_texts`."""

    score_scale: ScoreScale = Field(validation_alias="reading", serialization_alias="reading")
    precision: Precision | None = None
    wheels: list[str] = []
    texts: int = 0
    auroc: Interval | None = None
    inverted: bool = False
    dev_texts: int = 0


class Runs(PublicQuerySet["Run"]):
    def settled(self) -> Runs:
        """Those that stand, whatever their outcome: all but those that the platform failed."""
        return self.exclude(state=State.FAILED, reason__in=PLATFORM_REASONS)

    def listed(self) -> Runs:
        """The ranked runs that anyone may see."""
        return self.filter(_LISTED, state=State.RANKED, release__published_at__isnull=False)

    def entries(self, user: Any) -> Runs:
        """The ranked runs that this user may see."""
        if not user.is_authenticated:
            return self.listed()
        ranked = self.filter(state=State.RANKED, release__published_at__isnull=False)
        if sees_every_submission(user):
            return ranked
        return ranked.filter(_LISTED | belongs_to(user, "submission__"))


class Run(PublicModel):
    """One submission on one release.

    `detail` and `log` come from the public check, and the submitter sees them. Whatever a detector says once it has
    been sent hidden text goes to `staff_log`.
    """

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="runs")
    release = models.ForeignKey(Release, models.PROTECT, related_name="runs")
    state = models.CharField(max_length=20, choices=State, default=State.QUEUED, db_index=True)
    repeat = models.BooleanField(default=False, help_text="A run that nobody is waiting on. It lets others go first.")
    created_at = models.DateTimeField(auto_now_add=True)
    deadline = models.DateTimeField(null=True, help_text="When the run fails unless it has moved on.")
    finished_at = models.DateTimeField(null=True)
    reason = models.CharField(max_length=30, blank=True, help_text="Why it failed, or why it is being tried again.")
    detail = models.TextField(blank=True)
    log = models.TextField(blank=True)
    staff_log = models.TextField(blank=True)
    public_check: PublicCheck | None = record_field(PublicCheck, null=True)
    provenance: Provenance = record_field(Provenance, default=dict)
    trained = models.CharField(max_length=100, blank=True, help_text="Where a baseline's training is in storage.")
    hardware = models.CharField(max_length=200, blank=True, help_text="The class of worker that all its shards need.")
    attempted = models.BooleanField(default=False, help_text="Whether it has been given hidden text.")
    findings: Findings | None = record_field(
        Findings, null=True, help_text="Its threshold, public figures, mistakes and speed, once ranked."
    )
    integrity: Outcomes = record_field(
        Outcomes, default=dict, help_text="The outcome of each test of integrity. It is for staff only."
    )
    overruled_because = models.CharField(
        max_length=500, blank=True, help_text="Why staff rank it despite a failed test."
    )
    frozen_row = models.JSONField(null=True, help_text="What its row said when its release retired, if it had one.")
    picked_at = models.DateTimeField(null=True, help_text="When it was picked as a final entry of its shared task.")
    served_at = models.DateTimeField(null=True, help_text="For a baseline, when a worker last took a job of it.")
    mail_due = models.DateTimeField(null=True, db_index=True, help_text="When to tell its owner where it stands.")

    private_fields = frozenset({"deadline", "reason", "detail", "log", "staff_log", "served_at", "mail_due"})
    objects = Runs.as_manager()  # type: ignore[misc]  # the stubs take a manager for an instance's own

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["submission", "release"],
                condition=~models.Q(state__in=["failed", "cancelled"]),
                name="one_live_run_per_release",
            )
        ]

    def __str__(self) -> str:
        return f"Run {self.pk} ({self.submission} on {self.release})"

    @property
    def checked(self) -> PublicCheck:
        """The public check of a run that is known to have passed it."""
        assert self.public_check is not None
        return self.public_check

    @property
    def score_scale(self) -> ScoreScale:
        return self.checked.score_scale

    @property
    def languages(self) -> list[str]:
        """Those that its detector is made for. A baseline's may depend on the text that this run trained it on."""
        training = self.provenance.training
        return training.languages if training and training.languages else self.submission.languages

    @property
    def is_tested(self) -> bool:
        """Baselines are Detectboard's own code, so they are spared the tests of integrity and the reserve.

        A prediction file cannot take them, since it has scores only for the texts that were handed out.
        """
        return self.submission.owner_id is not None and not self.submission.is_predictions

    @property
    def failure(self) -> Reason | None:
        return Reason[self.reason] if self.reason else None

    @property
    def is_working(self) -> bool:
        return self.state in WORKING

    @property
    def is_unfinished(self) -> bool:
        return self.state in UNFINISHED
