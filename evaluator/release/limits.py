"""What a release cannot tell, and what it lost on the way, in sentences for its card and for whoever builds it."""

from collections.abc import Iterable, Mapping, Sequence

from evaluator.release.manifest import ClassName, Funnel, Manifest, SuiteCard
from evaluator.release.slices import MIN_GROUPS

MAX_SLICES_NAMED = 12


def missing_figures(manifest: Manifest) -> list[str]:
    """Say which figures a release cannot give, for want of machine text or of public splits."""
    sentences = []
    if manifest.is_human_only:
        sentences.append(
            "This release has human text only. It shows how often each detector accuses a person, and cannot give "
            "AUROC, AUPRC, EER, FPR at 95% TPR, a detection rate or a rank."
        )
    if manifest.is_test_only:
        sentences.append(
            "This release is a test only, with no public splits. Nothing can be trained or fitted on it, so it gives "
            "no curves, calibration, fitted thresholds or study of generalisation, and no Brier score for a detector "
            "whose scores are not probabilities."
        )
    return sentences


def unreported_slices(suite: SuiteCard) -> str:
    """Name a suite's slices that are too small to report, the largest first. Empty if it has none."""
    if not suite.unreported:
        return ""
    small = sorted(suite.unreported, key=lambda card: -card.groups)
    named = [f"{card.facet} {card.value:.60} ({card.groups})" for card in small[:MAX_SLICES_NAMED]]
    if len(small) > MAX_SLICES_NAMED:
        named.append(f"and {len(small) - MAX_SLICES_NAMED:,} more")
    return f"Too small to report in {suite.name}, with under {MIN_GROUPS} hidden groups of a class: {', '.join(named)}."


def largest_loss(funnels: Iterable[Funnel]) -> str:
    """Describe the reason for which one source lost the most texts. Empty if none was lost."""
    losses = [(sum(counts.values()), funnel, reason) for funnel in funnels for reason, counts in funnel.lost.items()]
    if not losses:
        return ""
    count, funnel, reason = max(losses, key=lambda loss: loss[0])
    classes = [name for name, lost in funnel.lost[reason].items() if lost]
    read = sum(funnel.read[name] for name in classes)
    kind = f"{classes[0]} texts" if len(classes) == 1 else "texts"
    return f"The largest loss is {count:,} of the {read:,} {kind} of source {funnel.source}: {reason}."


def describe_counts(counts: Mapping[ClassName, int]) -> str:
    return f"{counts['human']:,} + {counts['machine']:,}"


def describe_losses(funnel: Funnel) -> Sequence[str]:
    """Describe each of a funnel's losses, as in "3 + 12 empty", where human texts come first."""
    return [f"{describe_counts(counts)} {reason}" for reason, counts in funnel.lost.items()]
