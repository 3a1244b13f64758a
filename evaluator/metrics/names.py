"""The five metrics, in the order that every array, table and page uses."""

from typing import NamedTuple


class Metric(NamedTuple):
    key: str
    label: str
    higher_is_better: bool
    meaning: str


METRICS = (
    Metric("auroc", "AUROC", True, "The chance that a machine text scores above a human one. Guessing gives 0.5."),
    Metric("auprc", "AUPRC", True, "The share of flagged texts that are machine-written, averaged over thresholds."),
    Metric("eer", "EER", False, "The error rate at the threshold where false alarms and misses are equally common."),
    Metric("brier", "Brier", False, "The mean squared error of the probabilities. Always answering 0.5 gives 0.25."),
    Metric("fpr_at_95_tpr", "FPR@95", False, "The share of human texts flagged when 95% of machine texts are caught."),
)

# The name of the mean over a release's ranked suites, wherever a suite's name could stand.
OVERALL = "overall"
# Submitters choose their scores, so every digit of a hidden figure is a channel out of the sandbox.
HIDDEN_DECIMALS = 4
