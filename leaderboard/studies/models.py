"""A release's study: how well baselines carry over from one suite or generator to another."""

from collections.abc import Sequence

from django.db import models, transaction

from detectors.registry import BUILTINS
from evaluator.release.roles import training_suites
from evaluator.studies.steps import steps
from leaderboard.cache_version import PublicModel
from leaderboard.queue.models import NO_LEASE, Leasable
from leaderboard.queue.waking import wake
from leaderboard.releases.models import Release

LEARNERS = {name: builtin for name, builtin in BUILTINS.items() if builtin.learns_from_labels}
# Quick on any CPU, and as unlike one another as they can be.
USUAL_BASELINES = ["tfidf", "classical-rf", "embedding-lr"]


def usual_baselines() -> list[str]:
    return list(USUAL_BASELINES)


class Study(Leasable, PublicModel):
    """`outcomes` holds the outcome of each step taken: its rounded figures, or why it failed."""

    release = models.OneToOneField(Release, models.CASCADE, related_name="study")
    baselines: models.JSONField[list[str]] = models.JSONField(default=usual_baselines)
    outcomes = models.JSONField(default=dict, db_column="found")

    private_fields = frozenset(field.name for field in Leasable._meta.fields)

    def __str__(self) -> str:
        return f"The study of {self.release}"

    @property
    def steps(self) -> list[str]:
        return steps([suite.name for suite in training_suites(self.release.manifest)], self.baselines)

    @property
    def steps_left(self) -> list[str]:
        return [step for step in self.steps if step not in self.outcomes]

    @property
    def progress(self) -> str:
        if not (left := self.steps_left):
            return "Finishing"
        name, _, suite = left[0].partition("/")
        doing = f"{BUILTINS[name].title}, trained on {suite}" if suite else "Comparing generators by their embeddings"
        return f"Step {len(self.steps) - len(left) + 1} of {len(self.steps)}: {doing}"

    @classmethod
    def request(cls, release: Release, baselines: Sequence[str]) -> None:
        """Queue a study of these baselines. Steps that have succeeded are kept, and those that failed are repeated."""
        with transaction.atomic():
            study, _ = cls.objects.select_for_update().get_or_create(release=release)
            kept = {step: outcome for step, outcome in study.outcomes.items() if "failed" not in outcome}
            cls.objects.filter(pk=study.pk).update(
                **NO_LEASE, done=False, retries=0, baselines=baselines, outcomes=kept
            )
            transaction.on_commit(wake, robust=True)
