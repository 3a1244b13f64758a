"""The reserve test: whether a detector was fitted to published figures, and so does worse on the reserve."""

from collections.abc import Mapping

import numpy as np

from evaluator.data.dataset import Slice
from evaluator.integrity.outcomes import Outcome
from evaluator.metrics.bootstrap import number_groups
from evaluator.metrics.roc import Roc
from evaluator.release.folder import HIDDEN_SPLITS, RESERVE, Release
from evaluator.release.slices import rows_of

# The chance that a detector which knows nothing of the hidden labels is refused.
FALSE_REFUSAL_RATE = 1 / 4000
# On a very large release, a smaller gap than this could be certain and still not matter.
MIN_GAP = 0.005
DRAWS, DRAWS_AT_ONCE = 40_000, 200


class ReserveTest:
    """A randomisation test. The reserve is a random share of the groups, so other such shares show what luck gives."""

    def __init__(self, release: Release) -> None:
        self.dataset = release.split(*HIDDEN_SPLITS)
        self.seed = release.seed
        self.groups, count = number_groups(self.dataset.groups)
        self.is_reserved = np.bincount(self.groups, self.dataset.columns["split"] == RESERVE, count) > 0
        ranked = release.manifest.ranked_suites
        self.suite_rows = [rows_of(Slice(suite.name), self.dataset, suite.reference) for suite in ranked]

    def outcome(self, score_of: Mapping[str, float]) -> Outcome | None:
        """Judge scores that are higher for machine text. None if the release has no reserve or no AUROC."""
        if not (self.is_reserved.any() and self.suite_rows):
            return None
        influence = self._influence(score_of)
        share = self.is_reserved.mean()
        shortfall = -float(influence[self.is_reserved].sum())
        gap = shortfall / (share * (1 - share))
        standard_error = float(np.sqrt(influence @ influence / (share * (1 - share))))
        evidence = {"gap": float(gap), "standard_error": standard_error}
        if gap <= max(MIN_GAP, 2 * standard_error):  # no need to draw
            return Outcome(passed=True, evidence=evidence)
        generator = np.random.default_rng(self.seed)
        as_extreme = 0
        for _ in range(DRAWS // DRAWS_AT_ONCE):
            drawn = generator.random((DRAWS_AT_ONCE, len(influence)), np.float32) < share
            as_extreme += int((-(drawn @ influence) >= shortfall).sum())
        p_value = (as_extreme + 1) / (DRAWS + 1)
        return Outcome(passed=p_value > FALSE_REFUSAL_RATE, evidence=evidence | {"p": p_value})

    def _influence(self, score_of: Mapping[str, float]) -> np.ndarray:
        """Return how much each group raises the overall AUROC of all the hidden text. The values sum to zero."""
        scores = np.array([score_of[text] for text in self.dataset.texts])
        influence = np.zeros(len(self.is_reserved))
        for rows in self.suite_rows:
            rows = rows[np.argsort(-self.dataset.labels[rows], kind="stable")]  # machine first, as placements are
            labels = self.dataset.labels[rows]
            placements = Roc(labels, scores[rows]).placements()
            np.add.at(influence, self.groups[rows], (placements - placements.mean()) / np.bincount(labels)[labels])
        return influence / len(self.suite_rows)
