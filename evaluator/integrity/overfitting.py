"""Whether a detector has been fitted to published figures, by comparing the test split with the reserve."""

from collections.abc import Mapping

import numpy as np

from evaluator.data.dataset import Slice
from evaluator.integrity.outcomes import Outcome
from evaluator.metrics.bootstrap import number_groups
from evaluator.metrics.roc import Roc
from evaluator.release.folder import HIDDEN_SPLITS, RESERVE, Release
from evaluator.release.slices import rows_of

# The chance that a detector which knows nothing of the hidden labels is refused.
FALSE_REFUSALS = 1 / 4000
# On a very large release, a smaller gap than this could be certain and still not matter.
SMALLEST_GAP = 0.005
DRAWS, DRAWS_AT_ONCE = 40_000, 200


class ReserveTest:
    """A randomisation test. The reserve is a random share of the groups, so other such shares show what luck gives."""

    def __init__(self, release: Release) -> None:
        self.split, self.seed = release.split(*HIDDEN_SPLITS), release.seed
        self.groups, count = number_groups(self.split.groups)
        self.is_reserved = np.bincount(self.groups, self.split.columns["split"] == RESERVE, count) > 0
        ranked = (suite for suite in release.suites if suite.ranked)
        self.suites = [rows_of(Slice(suite.name), self.split, suite.reference) for suite in ranked]

    def outcome(self, score_of: Mapping[str, float]) -> Outcome | None:
        """Judge scores that are higher for machine text. None if the release has no reserve."""
        if not self.is_reserved.any():
            return None
        influence, share = self._influence(score_of), self.is_reserved.mean()
        shortfall = -float(influence[self.is_reserved].sum())
        gap = shortfall / (share * (1 - share))
        noise = float(np.sqrt(influence @ influence / (share * (1 - share))))
        evidence = {"gap": float(gap), "standard_error": noise}
        if gap <= max(SMALLEST_GAP, 2 * noise):  # no need to draw
            return Outcome(passed=True, evidence=evidence)
        generator, as_short = np.random.default_rng(self.seed), 0
        for _ in range(DRAWS // DRAWS_AT_ONCE):
            drawn = generator.random((DRAWS_AT_ONCE, len(influence)), np.float32) < share
            as_short += int((-(drawn @ influence) >= shortfall).sum())
        chance = (as_short + 1) / (DRAWS + 1)
        return Outcome(passed=chance > FALSE_REFUSALS, evidence=evidence | {"p": chance})

    def _influence(self, score_of: Mapping[str, float]) -> np.ndarray:
        """How much each group raises the overall AUROC of all the hidden text. They add up to zero."""
        scores = np.array([score_of[text] for text in self.split.texts])
        influence = np.zeros(len(self.is_reserved))
        for rows in self.suites:
            rows = rows[np.argsort(-self.split.labels[rows], kind="stable")]  # machine first, as placements are
            labels = self.split.labels[rows]
            placed = Roc(labels, scores[rows]).placements()
            np.add.at(influence, self.groups[rows], (placed - placed.mean()) / np.bincount(labels)[labels])
        return influence / len(self.suites)
