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
        order = np.argsort(scores)[::-1]
        ordered, is_machine = scores[order], labels[order] == 1
        machines, humans = np.flatnonzero(is_machine), np.flatnonzero(~is_machine)
        self.machine, self.human = order[machines], order[humans]
        # A vertex of the curve follows each run of tied scores, and one comes before them all.
        is_vertex = np.ones(len(order) + 1, dtype=bool)
        np.not_equal(ordered[1:], ordered[:-1], out=is_vertex[1:-1])
        machines_so_far = np.zeros(len(order) + 1, dtype=np.intp)
        np.cumsum(is_machine, out=machines_so_far[1:])
        # For each vertex, how many texts of a class are flagged.
        flagged = np.flatnonzero(is_vertex)
        self.vertex_machines = machines_so_far[flagged]
        self.vertex_humans = flagged - self.vertex_machines
        # For each text, the vertex that first flags it.
        vertices = np.cumsum(is_vertex[:-1])
        of_machines, self._human_vertices = vertices[machines], vertices[humans]
        # For each machine text, how many texts of a class score above it, or at least as high.
        self.humans_above = self.vertex_humans[of_machines - 1]
        self.humans_level = self.vertex_humans[of_machines]
        self.machines_level = self.vertex_machines[of_machines]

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
        machines_above = self.vertex_machines[self._human_vertices - 1]
        machines_level = self.vertex_machines[self._human_vertices]
        of_humans = (machines_above + machines_level) / (2 * machines)
        return np.concatenate([of_machines[np.argsort(self.machine)], of_humans[np.argsort(self.human)]])

    def auroc(self) -> float:
        return float(self.placements()[: len(self.machine)].mean())
