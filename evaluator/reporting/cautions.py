"""Warnings that only the figures can give."""

from collections.abc import Iterator

from evaluator.data.wording import number_of
from evaluator.metrics.names import INVERTED_BELOW
from evaluator.reporting.results import Comparison, DetectorResult

# With fewer texts in a class, resampling them says little about texts that were not seen.
FEW_TEXTS = 20


def about(comparison: Comparison) -> Iterator[str]:
    """Yield whatever a reader must know before trusting a report's figures."""
    detectors = comparison["detectors"]
    inverted = list(filter(_looks_inverted, detectors))
    if inverted:
        names = ", ".join(detector["name"] for detector in inverted)
        opening = f"Human texts score as more machine-like than machine texts do, with {names}."
        polarity = "If lower scores mean machine, its polarity is inverted: say so with --lower-is-machine"
        if len(inverted) < len(detectors):
            yield f"{opening} {polarity}-for NAME. Nothing is flipped for you."
        else:
            labels = "The labels may be reversed: if 1 means human, say so with --human 1."
            yield f"{opening} {labels} {polarity}. Nothing is flipped for you."
    if 0 < (smaller := min(comparison["human"], comparison["machine"])) < FEW_TEXTS:
        few = number_of(smaller, "text")
        yield f"One class has only {few}, so the metrics are less certain than their intervals say."
    if not comparison["human"]:
        yield "There are no human texts, so nothing is known about false accusations."
    if unflagging := [detector["name"] for detector in detectors if detector["flagged"] is None]:
        yield (
            f"With {', '.join(unflagging)}, the numbers are not probabilities. So there is no Brier score, and nothing "
            "is flagged without --threshold. For a file of logits or percentages, pass --scale logit or percent."
        )


def _looks_inverted(detector: DetectorResult) -> bool:
    auroc = detector["metrics"]["auroc"]
    return auroc is not None and (auroc["value"] if auroc["high"] is None else auroc["high"]) < INVERTED_BELOW
