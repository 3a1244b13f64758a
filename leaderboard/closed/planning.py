"""What entering a closed detector would send, worked out before anything is."""

import hashlib
import json
from dataclasses import dataclass
from typing import NamedTuple

from django.utils import timezone

from detectors.http.description import Description
from evaluator.building.groups import draw
from evaluator.data.dataset import Slice
from evaluator.errors import InputError
from evaluator.release.exposure import protected_suites
from evaluator.release.manifest import SuiteCard
from evaluator.release.roles import overall_suites
from evaluator.release.sampling import Sample, draw_sample, read_sample
from leaderboard.closed.answers import StoredAnswers
from leaderboard.closed.exposure import groups_exposed_to
from leaderboard.home import split_key
from leaderboard.releases import files
from leaderboard.releases.models import Release

# A description chooses which of a worker's variables is sent, and the others hold the deployment's own secrets.
KEY_SUFFIX = "_API_KEY"


class PlannedSuite(NamedTuple):
    """A suite's part of a sample. One that `is_protected` is fresh or sealed, so no vendor can know it yet."""

    card: SuiteCard
    groups: int
    texts: int
    is_protected: bool


@dataclass(frozen=True)
class Plan:
    """A sample of so many distinct `texts`, of which `unpaid` would be sent, `truncated` of those in part.

    Of the groups that would be asked about, the host has had `seen_groups` before.
    """

    release: Release
    description: Description
    sample: Sample
    afresh: bool
    suites: list[PlannedSuite]
    groups: int
    seen_groups: int
    texts: int
    unpaid: int
    truncated: int

    @property
    def calls(self) -> int:
        """One for each unpaid text, after one that tests the key on a text that is not hidden."""
        return self.unpaid + 1 if self.unpaid else 0

    @property
    def paid(self) -> int:
        return self.texts - self.unpaid

    @property
    def minutes(self) -> int:
        """The least time that the rate limit allows."""
        return round(self.calls / self.description.requests_per_minute)

    @property
    def digest(self) -> str:
        """A hash by which a confirmation names the plan that was shown."""
        shown = [self.description.model_dump(mode="json"), self.sample, self.afresh, self.calls]
        return hashlib.sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()


def make_plan(release: Release, description: Description, suites: list[str], size: int, *, afresh: bool) -> Plan:
    """Draw `size` groups of each class from each of the suites. With `afresh`, earlier answers are not reused.

    Groups are drawn in one secret order on every release, so that as few as possible ever leave.
    """
    _check(release, description, suites)
    opened, key = files.fetch(release), split_key()
    sample = draw_sample(opened, suites, size, lambda group: draw(key, "closed sample", group))
    dataset = read_sample(opened, sample)
    texts = set(dataset.texts)
    answers = StoredAnswers(description, timezone.now() if afresh else None)
    answers.load(texts)
    unpaid = set(answers.unpaid(texts))
    asked_about = {group for text, group in zip(dataset.texts, dataset.groups, strict=True) if text in unpaid}
    protected = protected_suites(release.manifest)
    return Plan(
        release=release,
        description=description,
        sample=sample,
        afresh=afresh,
        suites=[
            PlannedSuite(
                suite,
                groups=len(sample[suite.name]),
                texts=len(dataset.rows_by_slice[Slice(suite.name)]),
                is_protected=suite.name in protected,
            )
            for suite in release.suites
            if suite.name in sample
        ],
        groups=len(set(dataset.groups)),
        seen_groups=len(asked_about & groups_exposed_to(description.host, release)),
        texts=len(texts),
        unpaid=len(unpaid),
        truncated=sum(map(description.truncates, unpaid)),
    )


def _check(release: Release, description: Description, suites: list[str]) -> None:
    if release.is_draft:
        raise InputError("A draft has no public card to record this on. Publish it first.")
    if release.retired_at:
        raise InputError(f"{release} is retired, and its board is frozen.")
    if description.key and not description.key.variable.endswith(KEY_SUFFIX):
        raise InputError(f"The key's variable must end in {KEY_SUFFIX}, so that no other secret of a worker is sent.")
    overall = overall_suites(release.manifest)
    if not any(suite.name in suites for suite in overall):
        titles = ", ".join(suite.title for suite in overall)
        raise InputError(f"Choose at least one of the suites that detectors are compared on: {titles}.")
    if release.manifest.is_human_only and description.scale == "raw":
        raise InputError("On human text alone, raw scores give no figure. This release needs probabilities or logits.")
