"""The five metrics, in the order that every array, table and page uses."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    """A metric's key in stored figures, its label on pages, its direction and a sentence that explains it."""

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
# For the top of AUROC's interval. At 0.5, one guessing detector in 40 would be called inverted.
INVERTED_BELOW = 0.45

# The share of the dev split's human texts that a detector's threshold may flag.
DEV_FALSE_ALARMS = 0.01
ThresholdName = Literal["dev", "half"]
THRESHOLDS = {"dev": "Threshold set on public text", "half": "The detector's own 0.5"}
TARGET_FPRS = {"5%": 0.05, "1%": 0.01, "0.1%": 0.001}

# These are measured on dev text. The other secondary metrics are taken on hidden text, at a probability of 0.5.
CALIBRATION_METRICS = ("log_loss", "separation", "ece")
SECONDARY = (
    Metric("accuracy", "Accuracy", True, "The share of texts that it gets right."),
    Metric("precision", "Precision", True, "The share of flagged texts that are machine-written."),
    Metric("recall", "Recall", True, "The share of machine texts that it flags."),
    Metric("f1", "F1", True, "The harmonic mean of precision and recall."),
    Metric("fnr", "FNR", False, "The share of machine texts that it misses."),
    Metric("detection_rate", "Detection rate", True, "The share of machine texts above 0.5, which is recall again."),
    Metric("log_loss", "Log loss", False, "The mean surprise at the true answer. Always answering 0.5 gives 0.69."),
    Metric("separation", "Separation", True, "Its mean probability for machine texts, less that for human texts."),
    Metric("ece", "ECE", False, "How far its probabilities are from what happens, over ten bins."),
)
