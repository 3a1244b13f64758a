"""A closed detector's entry, the answers that have been paid for, and other entries' figures on the same texts."""

from datetime import datetime
from functools import cached_property

from django.db import models
from django.urls import reverse

from detectors.http.description import Description
from evaluator.metrics.bootstrap import Interval, Summary
from evaluator.metrics.operating import AtThreshold
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.http import declared_languages
from evaluator.records import Json, Record
from evaluator.release.sampling import Sample
from leaderboard.cache_version import PublicModel
from leaderboard.fields import record_field
from leaderboard.queue.models import Leasable
from leaderboard.releases.models import Disclosure, Release
from leaderboard.submissions.models import Run


class SuiteFigures(Record):
    """A closed detector on the sampled texts of one suite, or overall. Raw scores have no rates at `half`."""

    human: int
    machine: int
    metrics: Summary
    half: AtThreshold | None


class ClosedFindings(Record):
    """What is published of a closed detector. It scored so many distinct `texts`, of which it cut `truncated` short."""

    texts: int
    groups: int
    truncated: int
    first_answer_at: datetime
    last_answer_at: datetime
    figures: dict[str, SuiteFigures]


class ClosedEntry(Leasable, PublicModel):
    """An HTTP detector on a sample of one release. It is never carried to another.

    `sent` and `refused` refer to the sample's distinct texts in their secret order. An entry that is `done` has either
    `findings` or a `problem`.
    """

    release = models.ForeignKey(Release, models.PROTECT, related_name="closed_entries")
    disclosure = models.OneToOneField(Disclosure, models.PROTECT, related_name="closed_entry")
    host = models.CharField(max_length=300)
    options: models.JSONField[Json] = models.JSONField(help_text="Its description, which never holds the key.")
    sample: models.JSONField[Sample] = models.JSONField()
    calls = models.PositiveIntegerField(help_text="The number that staff agreed to.")
    answers_since = models.DateTimeField(null=True, help_text="Older answers are not reused.")
    seen_groups = models.PositiveIntegerField(help_text="Groups that it was asked about after its host had had them.")
    sent = models.PositiveIntegerField(default=0, help_text="So many texts may have reached its host.")
    refused: models.JSONField[list[int]] = models.JSONField(default=list, help_text="The texts that it turned down.")
    problem = models.TextField(blank=True, help_text="Why it stopped. It never quotes hidden text.")
    staff_log = models.TextField(blank=True, help_text="What the host said, which may quote hidden text.")
    findings: ClosedFindings | None = record_field(ClosedFindings, null=True)
    replicates = models.BinaryField(null=True, help_text="Of its overall figures, stored as a result's are.")
    is_listed = models.BooleanField(default=True)

    private_fields = frozenset(
        {*(field.name for field in Leasable._meta.fields), "sent", "refused", "problem", "staff_log"}
    )

    class Meta:
        ordering = ["-pk"]
        default_permissions = ()
        constraints = [
            # Two at once would pay for the same texts, and together exceed the rate limit.
            models.UniqueConstraint(fields=["host"], condition=models.Q(done=False), name="one_sender_per_host")
        ]

    def __str__(self) -> str:
        return f"{self.name} on {self.release}"

    def get_absolute_url(self) -> str:
        return reverse("closed-entry", args=[self.release.name, self.pk])

    @cached_property
    def description(self) -> Description:
        return Description.model_validate(self.options)

    @property
    def name(self) -> str:
        return self.description.name

    @property
    def languages(self) -> list[str]:
        return declared_languages(self.description)

    @property
    def score_scale(self) -> ScoreScale:
        return ScoreScale(self.description.score_scale, self.description.higher_is_machine)

    @property
    def state(self) -> str:
        if self.done:
            return "scored" if self.findings else "stopped"
        return "sending" if self.token else "waiting for a worker"


class Answer(models.Model):
    """The score that a request got, or the id of the task that will give it.

    The rest of an answer is not kept, since it often quotes the text.
    """

    key = models.CharField(max_length=64, unique=True, help_text="A hash of the request, and of how its score is read.")
    score = models.FloatField(null=True)
    task = models.TextField(blank=True)
    saved_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key


class SampleResult(PublicModel):
    """A ranked run's one overall figure on a closed entry's texts, and that less the closed entry's own.

    Submitters choose their scores, so every figure tells them a little of the labels. No other is worked out. Both are
    null if the run does not have this metric.
    """

    entry = models.ForeignKey(ClosedEntry, models.CASCADE, related_name="sample_results")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    figure: models.JSONField[Interval | None] = models.JSONField(null=True)
    difference: models.JSONField[Interval | None] = models.JSONField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["entry", "run"], name="one_result_per_sample")]

    def __str__(self) -> str:
        return f"Run {self.run_id} on the texts of closed entry {self.entry_id}"
