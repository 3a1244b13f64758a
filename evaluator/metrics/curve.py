"""The five metrics from one sort. A resample is a row of weights, so point values and replicates share this code."""

from collections.abc import Callable, Sequence

import numpy as np

from evaluator.metrics.roc import Roc

BRIER = 3  # its column
PROBES_PER_STEP = 128


class Curve(Roc):
    """Scores of labelled texts, sorted once. Label 1 is machine, and higher scores mean machine.

    `groups` numbers each text's group. With `balanced`, the two classes weigh the same in AUPRC and Brier, whatever
    their sizes; the other metrics do not depend on class sizes.

    >>> curve = Curve(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8]), None, np.arange(4), balanced=False)
    >>> curve.metrics(np.ones((1, 4), dtype=int)).round(3).tolist()
    [[0.75, 0.833, 0.5, nan, 0.5]]
    """

    def __init__(
        self,
        labels: np.ndarray,
        scores: np.ndarray,
        probabilities: np.ndarray | None,
        groups: np.ndarray | None,
        *,
        balanced: bool,
    ) -> None:
        self.balanced = balanced
        self.size = len(labels)
        super().__init__(labels, scores)
        machine, human = self.machine, self.human
        self.groups = None if groups is None else (groups[machine], groups[human])
        self.squared_errors = None
        if probabilities is not None:
            self.squared_errors = (1 - probabilities[machine]) ** 2, probabilities[human] ** 2
        self.classes_tie = not np.array_equal(self.humans_above, self.humans_level)

    def metrics(self, counts: np.ndarray | None, fprs: Sequence[float] = ()) -> np.ndarray:
        """Return a row of the five metrics for each row of `counts`, which says how often each group is drawn.

        The TPR at each of `fprs` follows them. A metric that is undefined for a row is NaN. Without `counts` there is
        one row, in which every text counts once, and no groups are needed.
        """
        if counts is None or self.groups is None:
            weighed = [_each_once(len(rows)) for rows in (self.machine, self.human)]
        else:
            weighed = [_weigh(counts, groups) for groups in self.groups]
        (machine_weights, machine_totals), (human_weights, human_totals) = weighed
        machines, humans = machine_totals[:, -1], human_totals[:, -1]
        with np.errstate(divide="ignore", invalid="ignore"):
            false_positives = human_totals.take(self.humans_level, axis=1)
            misordered = _row_sums(machine_weights, false_positives)
            if self.classes_tie:  # a tie counts half
                misordered = (misordered + _row_sums(machine_weights, human_totals.take(self.humans_above, axis=1))) / 2
            auroc = 1 - misordered / (machines * humans)

            true_positives = machine_totals.take(self.machines_level, axis=1)
            if self.balanced:
                false_positives *= (machines / humans)[:, None]
            # Where nothing has been flagged yet the weight is zero too, so any finite precision will do.
            flagged = np.maximum(np.add(false_positives, true_positives, out=false_positives), 1, out=false_positives)
            auprc = _row_sums(machine_weights, np.divide(true_positives, flagged, out=true_positives)) / machines

            eer, fpr_at_95, *tprs = self._operating_points(machine_totals, human_totals, fprs)
            brier = self._brier(machine_weights, human_weights)
            table = np.column_stack([auroc, auprc, eer, brier, fpr_at_95, *tprs])
        table[(machines == 0) | (humans == 0)] = np.nan
        table[:, BRIER] = brier
        return table

    def _operating_points(
        self, machine_totals: np.ndarray, human_totals: np.ndarray, fprs: Sequence[float]
    ) -> list[np.ndarray]:
        """Return the EER, the lowest FPR whose TPR is at least 95%, and the highest TPR within each of `fprs`.

        The EER is interpolated along the ROC curve.
        """
        rows = np.arange(len(machine_totals))[:, None]
        machines, humans = machine_totals[:, -1:], human_totals[:, -1:]

        def true_positives(vertex: np.ndarray) -> np.ndarray:
            return machine_totals[rows, self.vertex_machines[vertex]]

        def false_positives(vertex: np.ndarray) -> np.ndarray:
            return human_totals[rows, self.vertex_humans[vertex]]

        def gap(caught: np.ndarray, flagged: np.ndarray) -> np.ndarray:
            """Return FPR - FNR, scaled to whole numbers so that signs are exact."""
            return flagged * machines - (machines - caught) * humans

        allowed = np.array(fprs).reshape(-1, 1, 1) * humans + 1e-9

        def is_reached(vertex: np.ndarray) -> np.ndarray:
            """Test the first plane of vertices for the EER, the second for 95% TPR, and the rest for each FPR."""
            caught, flagged = true_positives(vertex[:2]), false_positives(vertex)
            is_past_eer = gap(caught[:1], flagged[:1]) >= 0
            return np.concatenate([is_past_eer, 20 * caught[1:] >= 19 * machines, flagged[2:] > allowed])

        first = self._first_vertex(is_reached, (2 + len(fprs), len(rows), 1))
        caught_before, flagged_before, flagged = (
            true_positives(first - 1),
            false_positives(first - 1),
            false_positives(first),
        )
        gap_before, gap_after = gap(caught_before[0], flagged_before[0]), gap(true_positives(first[0]), flagged[0])
        eer = (flagged_before[0] + gap_before / (gap_before - gap_after) * (flagged[0] - flagged_before[0])) / humans
        return [column[:, 0] for column in (eer, flagged[1] / humans, *(caught_before[2:] / machines))]

    def _first_vertex(self, holds: Callable[[np.ndarray], np.ndarray], shape: tuple[int, int, int]) -> np.ndarray:
        """Find the first vertex at which each rising condition holds in each row, or else the last.

        With many rows this is bisection. With few, each step probes many vertices, since a step's cost is NumPy's call.
        """
        last = len(self.vertex_humans) - 1
        parts = max(2, PROBES_PER_STEP // shape[1])
        probes = np.arange(1, parts)
        first, span = np.zeros(shape, dtype=np.intp), last + 1
        while span > 1:
            span = -(-span // parts)
            first += span * (~holds(np.minimum(first + (probes * span - 1), last))).sum(axis=2, keepdims=True)
        return np.minimum(first, last)

    def _brier(self, machine_weights: np.ndarray, human_weights: np.ndarray) -> np.ndarray:
        """Return the Brier score for each row of weights, or NaN without probabilities."""
        if self.squared_errors is None:
            return np.full(len(machine_weights), np.nan)
        sums = (
            np.einsum("ij,j->i", machine_weights, self.squared_errors[0]),
            np.einsum("ij,j->i", human_weights, self.squared_errors[1]),
        )
        sizes = machine_weights.sum(axis=1), human_weights.sum(axis=1)
        if self.balanced and all(map(len, self.squared_errors)):
            return (sums[0] / sizes[0] + sums[1] / sizes[1]) / 2
        return np.add(*sums) / np.add(*sizes)


def _weigh(counts: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's weight, and the running total of weights from zero.

    Integers add up faster than floats.
    """
    weights = counts.take(groups, axis=1)
    running = np.zeros((len(counts), len(groups) + 1), dtype=counts.dtype)
    np.cumsum(weights, axis=1, out=running[:, 1:])
    return weights.astype(np.float64), running.astype(np.float64)


def _each_once(size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.ones((1, size)), np.arange(size + 1.0)[None]


def _row_sums(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", weights, values)
