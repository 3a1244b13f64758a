"""What `detectboard release` prints of a release: its losses, its audit and its limits."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from detectboard.cli.output import print_table, printable

if TYPE_CHECKING:
    from evaluator.metrics.bootstrap import Interval
    from evaluator.release.folder import Release
    from evaluator.release.manifest import Audit, Funnel, SuiteCard


def print_build(built: Release) -> bool:
    """Print what a build kept, lost and found. Returns whether its audit passes."""
    from evaluator.release import limits
    from evaluator.release.validation import small_slices

    name = built.manifest.name
    funnels = [(suite.name, funnel) for suite in built.suites for funnel in suite.funnels if funnel.release == name]
    if loss := limits.largest_loss(funnel for _, funnel in funnels):
        print(printable(loss))
    _print_funnels(funnels)
    assert built.manifest.audit
    audited = with_crossings(built.manifest.audit, built)
    print_audit(built.suites, audited)
    notes = [
        *map(limits.unreported_slices, built.suites),
        *small_slices(built),
        *limits.missing_figures(built.manifest),
    ]
    if raw := [suite.name for suite in built.suites if suite.raw]:
        notes.append(f"These suites hold texts as published, neither cleaned nor matched in length: {', '.join(raw)}.")
    if base := built.manifest.grown_from:
        added = sum(sum(funnel.kept.values()) for _, funnel in funnels)
        notes.append(f"It has every text of {base}, unchanged, and {added:,} more.")
    for line in filter(None, notes):
        print(printable(line))
    print(f"Built {name} in {built.folder}.")
    return not audited.failures


def _print_funnels(funnels: list[tuple[str, Funnel]]) -> None:
    """Print what became of each source's texts in each suite."""
    from evaluator.release.limits import describe_counts, describe_losses

    rows = []
    for suite, funnel in funnels:
        read, kept = describe_counts(funnel.read), describe_counts(funnel.kept)
        rows.append([suite, funnel.source, read, "\n".join(describe_losses(funnel)), kept])
    print_table(["Suite", "Source", "Read", "Lost", "Kept"], rows)
    print()


def with_crossings(audited: Audit, built: Release) -> Audit:
    """Add the texts that cross with this deployment's releases. Auditing changes nothing, so it does not migrate."""
    from django.db import connection

    from leaderboard.startup import setup

    setup()
    from leaderboard.operations import probes
    from leaderboard.releases import history

    if not connection.introspection.table_names():
        return audited
    probes.migrations()
    return audited.replace(failures=[*audited.failures, *history.crossings(built)])


def print_audit(suites: list[SuiteCard], audited: Audit) -> None:
    """Print a row for each suite, language and attack, and then the audit's failures and its verdict."""

    def auroc(figure: Interval | None) -> str:
        return "{value:.3f} ({low:.3f}-{high:.3f})".format(**figure) if figure else "n/a"

    def rows(suite: SuiteCard) -> Iterator[list[str]]:
        suite_audit = audited.suites[suite.name]
        yield [
            suite.name + ("" if suite.ranked else " (unranked)"),
            *(f"{counts['human']:,} + {counts['machine']:,}" for counts in suite.texts.values()),
            " / ".join(f"{median:g}" for median in suite_audit.median_words.values()),
            auroc(suite_audit.length),
            auroc(suite_audit.formatting),
            str(sum(suite_audit.overlap.values())),
        ]
        for language, shortcuts in suite_audit.languages.items():
            yield [f"  in {language}", "", "", "", "", auroc(shortcuts.length), auroc(shortcuts.formatting), ""]

    headings = ["Suite", "Train", "Dev", "Hidden", "Median words", "Length AUROC", "Formatting AUROC", "Overlap"]
    print_table(headings, [row for suite in suites for row in rows(suite)])
    print("Counts and medians give human text first, then machine text.")
    proofs = [
        [f"{name}/{attack}", f"{proof.texts:,}", proof.evidence]
        for name, suite_audit in audited.suites.items()
        for attack, proof in suite_audit.attacks.items()
    ]
    if proofs:
        print_table(["Attack", "Texts", "Evidence"], proofs)
    print(*audited.failures, "The audit fails." if audited.failures else "The audit passes.", sep="\n")
