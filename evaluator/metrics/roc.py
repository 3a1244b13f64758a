"""The one sort from which every ROC curve, AUROC and DeLong placement is read."""

import numpy as np


class Roc:
    """The counts of each class on either side of every threshold. Label 1 is machine, and so are higher scores.

    `machine` and `human` hold each class's rows, highest score first. Tied texts always move together.

    >>> roc = Roc(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8]))
    >>> roc.auroc(), [rates.tolist() for rates in roc.points(np.full(4, 0.5))]
    (0.75, [[0.0, 0.0, 0.5, 0.5, 1.0], [0.0, 0.5, 0.5, 1.0, 1.0]])
    """

    def __init__(self, labels: np.ndarray, scores: np.ndarray) -> None:
        order = np.argsort(-scores, kind="stable")
        self.machine, self.human = order[labels[order] == 1], order[labels[order] == 0]
        self._machine_keys, self._human_keys = -scores[self.machine], -scores[self.human]
        thresholds = np.unique(-scores)
        # For each machine text, how many texts of a class score above it, or at least as high.
        self.humans_above = np.searchsorted(self._human_keys, self._machine_keys, "left")
        self.humans_level = np.searchsorted(self._human_keys, self._machine_keys, "right")
        self.machines_level = np.searchsorted(self._machine_keys, self._machine_keys, "right")
        # For each vertex of the curve, how many texts of a class are flagged.
        self.vertex_machines = np.r_[0, np.searchsorted(self._machine_keys, thresholds, "right")]
        self.vertex_humans = np.r_[0, np.searchsorted(self._human_keys, thresholds, "right")]

    def points(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return FPR and TPR at every threshold, from the highest down. Each class's weights add up to one."""
        false_positives = np.r_[0, np.cumsum(weights[self.human])]
        true_positives = np.r_[0, np.cumsum(weights[self.machine])]
        return false_positives[self.vertex_humans], true_positives[self.vertex_machines]

    def placements(self) -> np.ndarray:
        """Return the share of the other class that each text is on the right side of, with a tie counting half.

        Machine texts come first, and each class is in the order of its rows.
        """
        humans, machines = len(self.human), len(self.machine)
        of_machines = (2 * humans - self.humans_above - self.humans_level) / (2 * humans)
        machines_above = np.searchsorted(self._machine_keys, self._human_keys, "left")
        machines_level = np.searchsorted(self._machine_keys, self._human_keys, "right")
        of_humans = (machines_above + machines_level) / (2 * machines)
        return np.concatenate([of_machines[np.argsort(self.machine)], of_humans[np.argsort(self.human)]])

    def auroc(self) -> float:
        return float(self.placements()[: len(self.machine)].mean())
